//! Which addresses are on the public internet, and a resolver that gives no others.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{error, fmt};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// The special-purpose IPv4 blocks, and one public address that a cloud uses for internal services.
const RESERVED_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let differs = |(block, bits): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(*block)) >> (32 - bits) != 0
    };
    RESERVED_V4.iter().all(differs)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[derive(Debug)]
pub struct NotPublic;

impl fmt::Display for NotPublic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it has no public address")
    }
}

impl error::Error for NotPublic {}

pub type LookupError = Box<dyn error::Error + Send + Sync>;

pub async fn public_addresses(name: &str) -> Result<Vec<SocketAddr>, LookupError> {
    let mut found: Vec<_> = tokio::net::lookup_host((name, 0)).await?.collect();
    found.retain(|address| is_public(address.ip()));
    if found.is_empty() { Err(NotPublic.into()) } else { Ok(found) }
}

/// A resolver that returns only public addresses. The connection uses the addresses that were
/// checked, which prevents DNS rebinding.
pub struct PublicResolver {
    /// The proxy's host. The operator chose it, so it may have a private address.
    pub proxy: Option<String>,
}

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let is_proxy = self.proxy.as_deref() == Some(name.as_str());
        Box::pin(async move {
            let found = if is_proxy {
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect()
            } else {
                public_addresses(name.as_str()).await?
            };
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(addresses: &str, expected: bool) {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }

    #[test]
    fn private_and_special_addresses_are_not_public() {
        check(
            "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 169.254.169.254 172.16.0.0
             172.31.255.255 192.0.0.192 192.168.1.1 198.19.255.255 224.0.0.1 255.255.255.255 168.63.129.16
             :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 2001::1 2001:db8::1 64:ff9b:1::1",
            false,
        );
    }

    #[test]
    fn their_neighbours_are() {
        check(
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 169.255.0.0 172.15.255.255
             172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255 2001:200::1 2a00::1",
            true,
        );
    }

    #[test]
    fn an_ipv4_address_inside_an_ipv6_one_decides() {
        check(
            "::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a9fe:a9fe 2002:c0a8:101::",
            false,
        );
        check("::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1::", true);
    }
}
