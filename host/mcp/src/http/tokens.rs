//! The static bearer tokens. They are reloaded when their files change, so adding or revoking one
//! needs no restart.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use mortise_manifest::Role;
use parking_lot::Mutex;
use ring::rand::{SystemRandom, generate};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::auth::Principal;
use mortise_config::packages::digest;
use mortise_config::team::{Http, Token};
use mortise_config::{Config, private};
use mortise_files::stable_stamp;

/// The minimum token length outside loopback, since a shorter token could be guessed.
const MIN_TOKEN_LENGTH: usize = 16;
const OWNER: &str = "owner";

pub struct Tokens {
    config: Config,
    /// The file of the token that mortise made, if the operator has set none.
    owner_file: Option<PathBuf>,
    is_loopback: bool,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    /// The tokens' SHA-256 digests, so that comparison time does not depend on their lengths.
    digests: Vec<([u8; 32], Principal)>,
    /// The files that they came from, each with its stamp.
    files: Vec<(PathBuf, u64)>,
}

fn stamp(path: &Path) -> u64 {
    path.metadata().map_or(0, |it| stable_stamp(&cap_std::fs::Metadata::from_just_metadata(it)))
}

impl Tokens {
    pub fn new(config: &Config, owner_file: Option<PathBuf>, is_loopback: bool) -> Result<Self> {
        let tokens =
            Self { config: config.clone(), owner_file, is_loopback, loaded: Mutex::default() };
        let (loaded, mut errors) = tokens.load();
        errors.pop().map_or(Ok(()), Err)?;
        *tokens.loaded.lock() = loaded;
        Ok(tokens)
    }

    pub fn holder(&self, token: &str) -> Option<Principal> {
        let digest: [u8; 32] = Sha256::digest(token).into();
        self.with_current(|digests| {
            let matches = digests.iter().filter(|(known, _)| known.ct_eq(&digest).into());
            matches.fold(None, |_, (_, principal)| Some(principal.clone()))
        })
    }

    pub fn has_holder(&self, principal: &Principal) -> bool {
        self.with_current(|digests| digests.iter().any(|(_, holder)| holder == principal))
    }

    fn with_current<T>(&self, read: impl FnOnce(&[([u8; 32], Principal)]) -> T) -> T {
        let mut loaded = self.loaded.lock();
        if loaded.files.iter().any(|(path, known)| stamp(path) != *known) {
            let errors;
            (*loaded, errors) = self.load();
            for error in errors {
                tracing::warn!("refused until this is mended: {error:#}");
            }
        }
        read(&loaded.digests)
    }

    /// Loads the tokens. One that cannot be read is dropped, since the edit that broke it may have
    /// been meant to revoke it.
    fn load(&self) -> (Loaded, Vec<anyhow::Error>) {
        let (mut loaded, mut errors) = (Loaded::default(), Vec::new());
        loaded.files.push((self.config.file.clone(), stamp(&self.config.file)));
        let settings = self.config.reloaded_http().and_then(Http::with_environment);
        let mut tokens = settings
            .map_err(|it| errors.push(it.context("every static token")))
            .unwrap_or_default()
            .tokens;
        if let Some(path) = self.owner_file.clone().filter(|_| tokens.is_empty()) {
            let token_file = Some(path);
            let owner = Token { token: None, token_env: None, token_file, role: Role::Admin };
            tokens.insert(OWNER.to_owned(), owner);
        }
        for (name, token) in tokens {
            loaded.files.extend(token.token_file.iter().map(|path| (path.clone(), stamp(path))));
            let added = self.add(&mut loaded, &name, &token);
            errors.extend(added.with_context(|| format!("[http.tokens.{name}]")).err());
        }
        (loaded, errors)
    }

    fn add(&self, loaded: &mut Loaded, name: &str, token: &Token) -> Result<()> {
        let text = token.read()?;
        ensure!(
            self.is_loopback || text.chars().count() >= MIN_TOKEN_LENGTH,
            "beyond loopback, a token needs at least {MIN_TOKEN_LENGTH} characters; \
             make one with `openssl rand -hex 32`"
        );
        let digest = Sha256::digest(text).into();
        ensure!(
            loaded.digests.iter().all(|(known, _)| *known != digest),
            "the token {name} is the same as another"
        );
        let principal =
            Principal { subject: Some(name.to_owned()), role: token.role, method: "token" };
        loaded.digests.push((digest, principal));
        Ok(())
    }
}

/// Makes the owner's token on the first start, and says how to use it. The token itself is not
/// printed, since stderr often ends in a log that others can read.
pub fn owner_file(config: &Config) -> Result<PathBuf> {
    let directory = config.home.data.join("secrets");
    let path = directory.join("http-token");
    private::create_directory(&directory).with_context(|| directory.display().to_string())?;
    if !path.exists() {
        let random = generate(&SystemRandom::new()).map_err(|_| anyhow!("no random numbers"))?;
        let mut draft = tempfile::NamedTempFile::new_in(&directory)?;
        writeln!(draft, "{}", digest(&random.expose() as &[u8; 32]))?;
        // If another server created the file first, its token is used.
        _ = draft.persist_noclobber(&path);
    }
    tracing::info!(
        target: crate::NOTICE_TARGET,
        "Every request needs the token in {0}\n\
         Send it as the header \"Authorization: Bearer $(cat '{0}')\", \
         or start with --no-auth to let in every user of this machine.",
        path.display()
    );
    Ok(path)
}
