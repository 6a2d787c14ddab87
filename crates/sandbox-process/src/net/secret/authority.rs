//! The certificate authority of one sandbox. Its key never leaves this process's memory.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    NameConstraints,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use sandbox_core::HostPattern;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Under a wildcard, a command can ask for any number of names.
const MOST_KEPT: usize = 256;

/// Behind a proxy, npm checks the certificate of an address for this name. And GnuTLS holds the common
/// name against the constraints, if a certificate has no other.
const NAME_OF_ANY_ADDRESS: &str = "localhost";

pub(super) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: CertificateDer<'static>,
    servers: Mutex<BTreeMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    /// One that can vouch for these hosts, and for no others.
    pub(super) fn new(hosts: &[&HostPattern]) -> io::Result<Self> {
        let key = KeyPair::generate().map_err(io::Error::other)?;
        // Within another sandbox, the bundle holds two.
        let name = format!("sandbox proxy authority {:08x}", fastrand::u32(..));
        let mut params = CertificateParams::default();
        describe(&mut params, &name);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.name_constraints = Some(constraints(hosts));
        let certificate = params.self_signed(&key).map_err(io::Error::other)?;
        Ok(Self {
            issuer: Issuer::new(params, key),
            certificate: certificate.into(),
            servers: Mutex::default(),
        })
    }

    pub(super) fn certificate(&self) -> &[u8] {
        &self.certificate
    }

    /// The settings with which the proxy stands in for `host`.
    pub(super) fn server_config(&self, host: &str) -> io::Result<Arc<ServerConfig>> {
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = servers.get(host) {
            return Ok(config.clone());
        }
        let config = Arc::new(self.issue(host).map_err(io::Error::other)?);
        if servers.len() < MOST_KEPT {
            servers.insert(host.into(), config.clone());
        }
        Ok(config)
    }

    fn issue(&self, host: &str) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let key = KeyPair::generate()?;
        let mut names = vec![host.to_owned()];
        if host.parse::<IpAddr>().is_ok() {
            names.push(NAME_OF_ANY_ADDRESS.into());
        }
        let mut params = CertificateParams::new(names)?;
        describe(&mut params, "sandbox proxy");
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python insists on it from 3.13.
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&key, &self.issuer)?;

        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(sandbox_tls::provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key.into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(config)
    }
}

fn describe(params: &mut CertificateParams, name: &str) {
    let now = SystemTime::now();
    params.not_before = (now - DAY).into();
    params.not_after = (now + 365 * DAY).into();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
}

fn constraints(hosts: &[&HostPattern]) -> NameConstraints {
    let subnet =
        |address, bits| GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(address, bits));
    // A kind of name that is not listed is not limited, so each kind has one that leads to no other machine.
    let mut permitted = vec![
        GeneralSubtree::DnsName(NAME_OF_ANY_ADDRESS.into()),
        subnet(Ipv4Addr::UNSPECIFIED.into(), 32),
        subnet(Ipv6Addr::UNSPECIFIED.into(), 128),
    ];
    for host in hosts {
        let host = host.bare_host();
        permitted.push(match host.parse() {
            Ok(address @ IpAddr::V4(_)) => subnet(address, 32),
            Ok(address @ IpAddr::V6(_)) => subnet(address, 128),
            Err(_) => GeneralSubtree::DnsName(host),
        });
    }
    NameConstraints {
        permitted_subtrees: permitted,
        excluded_subtrees: Vec::new(),
    }
}
