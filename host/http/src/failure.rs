//! What went wrong with a request, and what the operator can do about it.

use std::error::Error;
use std::io;
use std::time::Duration;

use url::Url;

use super::address::NotPublic;
use super::network::Target;
use super::route::Route;
use super::{Failure, FailureKind};
use mortise_permissions::Grants;

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Route {
    /// Describes where the operator can set `key`.
    fn setter(&self, key: &str) -> String {
        let variable = self.variables.iter().find(|(known, _)| known == key);
        let variable = variable.map(|(_, name)| format!("${name}, or ")).unwrap_or_default();
        format!("{variable}`{key}` under {} in mortise.toml", self.section)
    }

    pub fn misconfigured(&self, error: &anyhow::Error) -> Failure {
        Failure::new(FailureKind::Misconfigured, format_args!("{}: {error:#}", self.section))
    }

    pub fn timed_out(&self, url: &Url, allowed: Duration) -> Failure {
        let mut message =
            format!("{} did not finish its reply in {:.1} s", origin(url), allowed.as_secs_f64());
        if allowed == self.policy.timeout {
            message += &format!("\nto allow more, raise {}", self.setter("timeout_seconds"));
        }
        Failure::new(FailureKind::TimedOut, message)
    }

    pub fn too_large(&self, url: &Url, most: u64) -> Failure {
        let mut message = format!("the reply of {} is larger than {most} bytes", origin(url));
        if most == self.policy.response_bytes {
            message += &format!("\nto allow more, raise {}", self.setter("response_bytes"));
        }
        Failure::new(FailureKind::TooLarge, message)
    }

    pub fn rate_limited(&self, url: &Url) -> Failure {
        let (origin, setter) = (origin(url), self.setter("requests_per_minute"));
        let message =
            format_args!("too many requests to {origin}; try again shortly, or raise {setter}");
        Failure::new(FailureKind::RateLimited, message)
    }
}

impl Target {
    pub fn explain(&self, grants: &Grants, error: &(dyn Error + 'static)) -> Failure {
        let (route, origin) = (&self.route, origin(&self.url));
        let causes: Vec<_> = std::iter::successors(Some(error), |&error| cause(error)).collect();
        let root = causes[causes.len() - 1];
        if root.is::<NotPublic>() {
            let message = if route.policy.public_only {
                format!(
                    "{origin} is not a public address\nto allow it, turn off {}",
                    route.setter("public_only")
                )
            } else {
                format!(
                    "a wildcard reaches only public addresses, so {}",
                    grants.deny_url(true, &origin, &origin).message
                )
            };
            return Failure::new(FailureKind::Denied, message);
        }
        if let Some(rustls::Error::InvalidCertificate(_)) = root.downcast_ref() {
            let (ca_file, verify) = (route.setter("ca_file"), route.setter("verify"));
            let message = format_args!(
                "the certificate of {origin} is not trusted: {root}\n\
                 to trust a private authority, name its PEM file in {ca_file}; \
                 to check nothing, turn off {verify}"
            );
            return Failure::new(FailureKind::Certificate, message);
        }
        if let Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) =
            root.downcast_ref()
        {
            let message = format!(
                "cannot connect to {origin}: it did not answer in TLS; \
                 if it speaks plain HTTP, start its address with http://"
            );
            return Failure::new(FailureKind::Unreachable, message);
        }
        if error.downcast_ref::<reqwest::Error>().is_some_and(|error| !error.is_connect()) {
            return Failure::new(
                FailureKind::Interrupted,
                format_args!("the reply of {origin} broke off: {root}"),
            );
        }
        let proxy = route.policy.proxy.as_ref().and_then(Url::host_str);
        let proxy = proxy.map(|host| format!(" (the proxy is {host})")).unwrap_or_default();
        let message = format_args!(
            "cannot connect to {origin}{proxy}: {root}\ncheck the address, and that the server is running"
        );
        Failure::new(FailureKind::Unreachable, message)
    }
}

/// Returns an error's cause. `io::Error::source` would skip the error that it wraps.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
