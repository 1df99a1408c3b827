//! A component at an https address, with its signature at the same address plus `.minisig`.

use anyhow::{Result, anyhow, ensure};
use url::Url;

use super::{Fetched, Source, check_size};
use mortise_config::packages::signatures;
use mortise_http::download::{client, get};

const SIGNATURE_BYTES: u64 = 16 << 10;

pub async fn fetch(url: &Url) -> Result<Fetched> {
    let client = client(url)?;

    let bytes = get(&client, url.clone(), check_size).await?;
    let bytes = bytes.map_err(|status| anyhow!("the server answered {status}"))?;
    let mut beside = url.clone();
    beside.set_path(&format!("{}{}", url.path(), signatures::EXTENSION));
    let check_signature = |size| {
        ensure!(size <= SIGNATURE_BYTES, "what is at {beside} is too large to be a signature");
        Ok(())
    };
    let signature = match get(&client, beside.clone(), check_signature).await? {
        Ok(bytes) => Some(signatures::normalize(&bytes)),
        // Object stores answer 403 for a file that is not there.
        Err(status) if status.is_client_error() => None,
        Err(status) => return Err(anyhow!("the server answered {status} for {beside}")),
    };
    Ok(Fetched { bytes, signature, source: Source::Web(url.clone()) })
}
