//! The HTTP client for one server, or for all of a plugin's granted URLs. It connects on first use.

use std::sync::Arc;

use anyhow::{Context, ensure};
use percent_encoding::percent_decode_str;
use reqwest::{Certificate, Client, NoProxy, Proxy, redirect};
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};
use tokio::time::Instant;
use url::Host;

use super::Result;
use super::address;
use super::address::{NotPublic, PublicResolver};
use super::cookies::Jars;
use super::credentials;
use super::credentials::Credentials;
use super::mask::Mask;
use super::network::Target;
use super::policy::Policy;
use super::rate::RateLimit;
use super::replies::Replies;
use mortise_config::Connection;
use mortise_permissions::Grants;

/// The maximum number of concurrent requests on one route.
const CONNECTIONS: usize = 16;

pub struct Route {
    /// The section of `mortise.toml` that sets its keys.
    pub section: String,
    /// Pairs of a key and the environment variable that also sets it.
    pub variables: Vec<(String, String)>,
    pub policy: Policy,
    pub credentials: Credentials,
    pub cookies: Jars,
    pub replies: Replies,
    rate: Option<RateLimit>,
    connections: Semaphore,
    /// The clients, indexed by whether they need root certificates and whether they are restricted
    /// to public addresses.
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Route {
    pub fn new(
        section: String,
        variables: Vec<(String, String)>,
        written: &Connection,
    ) -> anyhow::Result<Arc<Self>> {
        let policy = Policy::resolve(written)?;
        Ok(Arc::new(Self {
            section,
            variables,
            credentials: Credentials::resolve(written)?,
            cookies: Jars::new(),
            replies: Replies::new(policy.cache_entries, policy.cache_bytes),
            rate: policy.requests_per_minute.map(RateLimit::new),
            connections: Semaphore::new(CONNECTIONS),
            clients: Default::default(),
            policy,
        }))
    }

    /// Whether cookies are hidden from the guest. A session cookie is as sensitive as the
    /// credentials that created it.
    pub fn hides_cookies(&self) -> bool {
        self.policy.cookies || self.credentials.has_password() || self.credentials.has_token()
    }

    pub fn add_secrets_to(&self, mask: &mut Mask) {
        self.credentials.add_to(mask);
        if let Some(proxy) = &self.policy.proxy
            && let Some(password) = proxy.password()
        {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy();
            mask.add_login(&decode(proxy.username()), &decode(password));
        }
    }

    /// Waits for the rate limit, and then for a connection.
    pub async fn acquire_permit(
        &self,
        target: &Target,
        is_unmetered: bool,
        deadline: Instant,
    ) -> Result<SemaphorePermit<'_>> {
        let start = Instant::now();
        if let Some(rate) =
            self.rate.as_ref().filter(|_| !(is_unmetered && self.policy.allow_unmetered))
        {
            rate.admit(deadline).await.ok_or_else(|| self.rate_limited(&target.url))?;
        }
        let permit = tokio::time::timeout_at(deadline, self.connections.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(|| self.timed_out(&target.url, start.elapsed()))
    }

    /// Builds a client. Loading the system's root certificates is slow, so plain HTTP skips it.
    fn build_client(&self, needs_roots: bool, is_public_only: bool) -> anyhow::Result<Client> {
        let Policy { ca_file, verify, proxy, no_proxy, .. } = &self.policy;
        let bundled = tls_roots();
        let mut builder = Client::builder()
            .user_agent(concat!("mortise/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .referer(false)
            .no_proxy()
            .pool_max_idle_per_host(CONNECTIONS)
            .tls_danger_accept_invalid_certs(!verify);
        if let Some(proxy) = proxy {
            let all = Proxy::all(proxy.clone()).map_err(reqwest::Error::without_url)?;
            builder = builder.proxy(all.no_proxy(NoProxy::from_string(no_proxy)));
        }
        if is_public_only {
            let proxy = proxy.as_ref().and_then(|it| it.host_str()).map(str::to_owned);
            builder = builder.dns_resolver(PublicResolver { proxy });
        }
        if !needs_roots {
            return Ok(builder.tls_certs_only([]).build()?);
        }
        if let Some(path) = ca_file {
            let own =
                Certificate::from_pem_bundle(&credentials::read_file(path)?).unwrap_or_default();
            ensure!(!own.is_empty(), "{} holds no certificate in PEM form", path.display());
            builder = builder.tls_certs_merge(own);
        }

        let bundled = bundled.filter_map(|root| Certificate::from_der(root).ok());
        builder.tls_certs_merge(bundled).build().context("cannot set up TLS")
    }
}

/// Returns Mozilla's root certificates in DER. It also installs the rustls crypto provider, so call
/// it before building any client.
pub fn tls_roots() -> impl Iterator<Item = &'static [u8]> {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but builds quickly")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| &**root)
}

impl Target {
    /// Returns a client that can reach only the addresses allowed for this target.
    pub async fn client(&self, grants: &Grants) -> Result<&Client> {
        let Self { route, url, is_public_only } = self;
        let proxy = route.policy.proxy.as_ref();
        if *is_public_only {
            let is_public =
                |address| address::is_public(address).then_some(()).ok_or(NotPublic.into());
            let verdict = match url.host() {
                Some(Host::Ipv4(literal)) => is_public(literal.into()),
                Some(Host::Ipv6(literal)) => is_public(literal.into()),
                // A proxy resolves the name itself, which bypasses our resolver's check.
                Some(Host::Domain(name)) if proxy.is_some() => {
                    address::public_addresses(name).await.map(drop)
                }
                _ => Ok(()),
            };
            verdict.map_err(|error| self.explain(grants, &*error))?;
        }
        let needs_roots = proxy.into_iter().chain([url]).any(|it| it.scheme() == "https");
        let build = async || {
            let (route, is_public_only) = (route.clone(), *is_public_only);
            tokio::task::spawn_blocking(move || route.build_client(needs_roots, is_public_only))
                .await?
        };
        let client = &route.clients[usize::from(needs_roots)][usize::from(*is_public_only)];
        client.get_or_try_init(build).await.map_err(|error| route.misconfigured(&error))
    }
}
