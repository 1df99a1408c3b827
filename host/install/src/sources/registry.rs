//! A component in an OCI registry, in the standard layout of a wasm artifact: a config and one layer.
//! Its signature is an annotation, so a copy between registries keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::TryStreamExt;
use oci_client::client::{
    Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use semver::{Version, VersionReq};
use serde_json::json;
use url::Url;

use super::{Fetched, Source, check_size};
use mortise_config::packages::section::Contents;
use mortise_config::packages::{Package, digest, signatures};
use mortise_config::text;
use mortise_http::download::{CONNECT_TIMEOUT, READ_TIMEOUT, USER_AGENT, is_loopback};
use mortise_http::tls_roots;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const SIGNATURE: &str = "dev.mortise.minisig";

const TAGS_IN_A_PAGE: usize = 100;
const PAGES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    registry: String,
    pub repository: String,
    pub wanted: Selector,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    Tag(String),
    /// The digest of the OCI manifest.
    Digest(String),
    Range(VersionReq),
}

/// Whether `text` starts with a registry host, by Docker's rule.
pub fn is_named_by(text: &str) -> bool {
    text.split_once('/').is_some_and(|(host, _)| {
        !host.starts_with('.') && (host.contains(['.', ':']) || host == "localhost")
    })
}

impl Selector {
    /// Parses the part after `:` or `@`. After `:`, any valid tag is a tag. After `@`, a partial
    /// version is a range.
    pub fn parse(text: &str, prefers_tag: bool) -> Result<Self> {
        if let Some(digest) = text.strip_prefix("sha256:") {
            ensure!(text::is_digest(digest), "a digest is sha256: and 64 of 0-9 and a-f");
            return Ok(Self::Digest(text.to_owned()));
        }
        let tag = text.replace('+', "_");
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let is_tag = (1..=128).contains(&tag.len())
            && !tag.starts_with(['.', '-'])
            && tag.chars().all(is_allowed);
        // npm writes a space where Cargo writes a comma.
        let range = text.parse().or_else(|_| text.replace(" <", ", <").parse());
        match range {
            Ok(range) if !is_tag || !(prefers_tag || version_of(&tag).is_some()) => {
                Ok(Self::Range(range))
            }
            _ if is_tag => Ok(Self::Tag(tag)),
            _ => bail!("{text:?} is neither a tag nor a range of versions, such as ^1.2"),
        }
    }
}

/// Parses a tag as a version. Tags cannot contain `+`, so `_` replaces it.
fn version_of(tag: &str) -> Option<Version> {
    tag.strip_prefix('v').unwrap_or(tag).replace('_', "+").parse().ok()
}

impl Artifact {
    pub fn parse(text: &str) -> Result<Self> {
        let (registry, rest) =
            text.split_once('/').context("write a reference as REGISTRY/REPOSITORY:VERSION")?;
        ensure!(
            !registry.contains(['@', '?', '#', '\\'])
                && Url::parse(&format!("https://{registry}")).is_ok(),
            "a registry is HOST or HOST:PORT; `docker login` keeps its password"
        );
        let (repository, wanted) = match (rest.split_once('@'), rest.split_once(':')) {
            (Some((name, wanted)), _) => {
                (name.split(':').next().unwrap_or(name), Selector::parse(wanted, false)?)
            }
            (None, Some((name, wanted))) => (name, Selector::parse(wanted, true)?),
            (None, None) => (rest, Selector::Range(VersionReq::STAR)),
        };
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        ensure!(
            repository.split('/').all(is_part),
            "a repository is made of a-z, 0-9, dots, _ and -, with / between its parts"
        );
        Ok(Self { registry: registry.to_owned(), repository: repository.to_owned(), wanted })
    }

    pub fn with(&self, wanted: Selector) -> Self {
        Self { wanted, ..self.clone() }
    }

    pub fn range(&self) -> Option<String> {
        match &self.wanted {
            Selector::Range(range) => Some(range.to_string()),
            _ => None,
        }
    }

    /// Returns the version that the tag names. Such a tag must be immutable.
    pub fn version(&self) -> Option<Version> {
        match &self.wanted {
            Selector::Tag(tag) => version_of(tag),
            _ => None,
        }
    }

    /// Checks that the package has the tag's version, so that an old signed release cannot pass as
    /// a new one.
    pub fn check_version(&self, package: &Package) -> Result<()> {
        let own = version_of(&package.manifest.version).filter(|_| package.has_own_manifest);
        match self.version().zip(own) {
            Some((tagged, own)) if tagged != own => {
                bail!("its tag says {tagged}, and its manifest says {own}")
            }
            _ => Ok(()),
        }
    }

    /// The highest version in `range` that the registry has.
    pub async fn newest(&self, range: &VersionReq) -> Result<Option<Version>> {
        Ok(version_of(&RegistryClient::open(self)?.newest(range).await?))
    }

    pub async fn pull(&self) -> Result<Fetched> {
        let session = RegistryClient::open(self)?;
        let exact = match &self.wanted {
            Selector::Range(range) => self.with(Selector::Tag(session.newest(range).await?)),
            _ => self.clone(),
        };
        let manifest = session.manifest(&exact).await?.context("the registry does not have it")?;
        let layer = match &manifest.layers[..] {
            [layer] if layer.media_type.contains("wasm") => layer,
            _ => bail!("it is no wasm artifact, which has one layer of the type {LAYER_TYPE}"),
        };
        check_size(layer.size.unsigned_abs())?;
        // Pull by digest only, since a descriptor may point to any URL.
        let blob = session.client.pull_blob_stream(&exact.reference(), layer.digest.as_str()).await;
        let (mut blob, mut bytes) = (blob.map_err(|error| session.explain(error))?, Vec::new());
        while let Some(chunk) = blob.try_next().await.context("its bytes arrived damaged")? {
            check_size((bytes.len() + chunk.len()) as u64)?;
            bytes.extend_from_slice(&chunk);
        }
        ensure!(layer.digest == format!("sha256:{}", digest(&bytes)), "its bytes arrived damaged");
        let signature = manifest.annotations.as_ref().and_then(|it| it.get(SIGNATURE));
        let signature = signature.map(|it| signatures::normalize(it.as_bytes()));
        Ok(Fetched { bytes, signature, source: Source::Registry(exact) })
    }

    pub async fn push(
        &self,
        package: &Package,
        signature: Option<String>,
        force: bool,
    ) -> Result<()> {
        let session = RegistryClient::open(self)?;
        let layer_digest = format!("sha256:{}", package.digest);
        if !force
            && self.version().is_some()
            && let Some(existing) = session.manifest(self).await?
        {
            ensure!(
                existing.layers.iter().map(|layer| &layer.digest).eq([&layer_digest]),
                "that version is already there with other bytes, and moving it would break those \
                 who pinned it; raise the version, or pass --force"
            );
        }
        let bytes = package.bytes()?;
        let Contents { imports, exports, .. } = Contents::read(&bytes)?;
        let config = json!({
            "created": chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer_digest],
            "component": {"exports": exports, "imports": imports},
        });
        let about = &package.manifest;
        let standard =
            |key: &str, value: &str| (format!("org.opencontainers.image.{key}"), value.to_owned());
        let mut annotations = BTreeMap::from([
            standard("version", &about.version),
            standard("description", &about.description),
        ]);
        annotations.extend(signature.map(|signature| (SIGNATURE.to_owned(), signature)));
        let title = [standard("title", &format!("{}.wasm", about.name))].into();

        let config = Config::new(config.to_string(), CONFIG_TYPE.to_owned(), None);
        let layer = ImageLayer::new(bytes, LAYER_TYPE.to_owned(), Some(title));
        let mut manifest =
            OciImageManifest::build(std::slice::from_ref(&layer), &config, Some(annotations));
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());
        let (RegistryClient { client, login, .. }, reference) = (&session, self.reference());
        let pushed = async {
            client.auth(&reference, login, RegistryOperation::Push).await?;
            client.push_blob(&reference, layer.data, &layer_digest).await?;
            client.push_blob(&reference, config.data, &manifest.config.digest).await?;
            // Serialize the manifest here, since the OCI client's encoder leaves newlines
            // unescaped, which is invalid JSON.
            let kind = http::HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
            client.push_manifest_raw(&reference, serde_json::to_vec(&manifest)?, kind).await
        };
        pushed.await.map(drop).map_err(|error| session.explain(error))
    }

    fn reference(&self) -> Reference {
        let (registry, repository) = (self.registry.clone(), self.repository.clone());
        match &self.wanted {
            Selector::Tag(tag) => Reference::with_tag(registry, repository, tag.clone()),
            Selector::Digest(digest) => {
                Reference::with_digest(registry, repository, digest.clone())
            }
            Selector::Range(_) => Reference::with_tag(registry, repository, "latest".to_owned()),
        }
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "oci://{}/{}", self.registry, self.repository)?;
        match &self.wanted {
            Selector::Tag(tag) => write!(formatter, ":{tag}"),
            Selector::Digest(digest) => write!(formatter, "@{digest}"),
            Selector::Range(range) => write!(formatter, "@{range}"),
        }
    }
}

struct RegistryClient<'a> {
    artifact: &'a Artifact,
    client: Client,
    login: RegistryAuth,
}

impl<'a> RegistryClient<'a> {
    fn open(artifact: &'a Artifact) -> Result<Self> {
        let is_local = is_loopback(&Url::parse(&format!("https://{}", artifact.registry))?);
        let root =
            |der: &[u8]| Certificate { encoding: CertificateEncoding::Der, data: der.to_vec() };
        let client = Client::try_from(ClientConfig {
            protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: tls_roots().map(root).collect(),
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(READ_TIMEOUT),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        })?;
        Ok(Self { artifact, client, login: login(&artifact.registry)? })
    }

    async fn manifest(&self, exact: &Artifact) -> Result<Option<OciImageManifest>> {
        match self.client.pull_image_manifest(&exact.reference(), &self.login).await {
            Ok((manifest, _)) => Ok(Some(manifest)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(self.explain(error)),
        }
    }

    /// The tag of the highest version in `range`.
    async fn newest(&self, range: &VersionReq) -> Result<String> {
        let tags = self.tags().await?;
        let versions: BTreeMap<_, _> =
            tags.iter().filter_map(|tag| Some((version_of(tag)?, tag.as_str()))).collect();
        match versions.iter().rfind(|(version, _)| range.matches(version)) {
            Some((_, tag)) => Ok((*tag).to_owned()),
            None if *range == VersionReq::STAR && tags.contains("latest") => {
                Ok("latest".to_owned())
            }
            None if versions.is_empty() => {
                bail!("no tag there is a version; name one after a colon")
            }
            None => {
                let newest: Vec<_> = versions.into_values().rev().take(10).collect();
                bail!("no version matches {range}; the newest are {}", newest.join(", "))
            }
        }
    }

    async fn tags(&self) -> Result<BTreeSet<String>> {
        let (reference, mut tags, mut last) = (self.artifact.reference(), BTreeSet::new(), None);
        for _ in 0..PAGES {
            let page = self.client.list_tags(
                &reference,
                &self.login,
                Some(TAGS_IN_A_PAGE),
                last.as_deref(),
            );
            let page = page.await.map_err(|error| self.explain(error))?.tags;
            let known = tags.len();
            last = page.last().cloned();
            let is_full = page.len() == TAGS_IN_A_PAGE;
            tags.extend(page);
            // Some registries ignore paging, and give every tag each time.
            if !is_full || tags.len() == known {
                return Ok(tags);
            }
        }
        bail!("it has over {} tags; name one after a colon", PAGES * TAGS_IN_A_PAGE)
    }

    fn explain(&self, error: OciDistributionError) -> anyhow::Error {
        use OciDistributionError::*;
        let registry = &self.artifact.registry;
        let is_refusal = match &error {
            AuthenticationFailure(_) | UnauthorizedError { .. } => true,
            ServerError { code, .. } => matches!(code, 401 | 403),
            _ => has_code(&error, &[OciErrorCode::Unauthorized, OciErrorCode::Denied]),
        };
        match (&self.login, error) {
            (RegistryAuth::Anonymous, _) if is_refusal => {
                anyhow!("{registry} wants a login; run `docker login {registry}`")
            }
            _ if is_refusal => anyhow!(
                "{registry} refused Docker's credentials for it; run `docker login {registry}` again"
            ),
            (_, error) if is_missing(&error) => anyhow!("the registry does not have it"),
            (_, RequestError(error)) => {
                anyhow!(error.without_url()).context(format!("{registry} did not answer"))
            }
            (_, error) => anyhow!("{}", text::prefix(&error.to_string(), 500)),
        }
    }
}

fn is_missing(error: &OciDistributionError) -> bool {
    use OciErrorCode::{ManifestUnknown, NameUnknown, NotFound};
    matches!(
        error,
        OciDistributionError::ImageManifestNotFoundError(_)
            | OciDistributionError::ServerError { code: 404, .. }
    ) || has_code(error, &[ManifestUnknown, NameUnknown, NotFound])
}

fn has_code(error: &OciDistributionError, codes: &[OciErrorCode]) -> bool {
    matches!(error, OciDistributionError::RegistryError { envelope, .. }
        if envelope.errors.iter().any(|it| codes.contains(&it.code)))
}

/// Finds credentials in Docker's `config.json`, or through the credential helpers that it names.
fn login(registry: &str) -> Result<RegistryAuth> {
    use CredentialRetrievalError::*;
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(name, password)) => {
            Ok(RegistryAuth::Basic(name, password))
        }
        // The user name that Azure's registry takes with a refresh token.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".to_owned(), token))
        }
        Err(error @ (CredentialDecodingError | CredentialMismatchError)) => {
            bail!(
                "Docker's entry for {registry} is damaged: {error}; run `docker login {registry}`"
            )
        }
        // A helper fails for a registry that it does not know, which may well be public.
        Err(_) => Ok(RegistryAuth::Anonymous),
    }
}
