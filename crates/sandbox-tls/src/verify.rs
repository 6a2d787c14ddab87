//! Checking a server's certificate.

use std::sync::Arc;
use std::{fmt, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::Roots;

/// The cryptography that every connection uses.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is small and cross-builds easily"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

impl Roots {
    /// The settings of a client that trusts these.
    pub fn into_client_config(self) -> io::Result<Arc<ClientConfig>> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(self.iter().map(CertificateDer::from));
        let usual = WebPkiServerVerifier::builder_with_provider(store.into(), provider());
        let verifier = Verifier {
            usual: usual.build().map_err(io::Error::other)?,
            roots: self,
        };
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok(Arc::new(config))
    }
}

/// What is wrong with the server's certificate, if that is why a handshake failed.
pub fn certificate_problem(error: &io::Error) -> Option<String> {
    let Error::InvalidCertificate(problem) = error.get_ref()?.downcast_ref()? else {
        return None;
    };
    if *problem == CertificateError::UnknownIssuer || is_authority_as_server(problem) {
        return Some(
            "its issuer is not trusted; name the issuer's file in the host's SSL_CERT_FILE".into(),
        );
    }
    // The server chose the names that this quotes.
    Some(problem.to_string().replace(char::is_control, " "))
}

fn is_authority_as_server(problem: &CertificateError) -> bool {
    let CertificateError::Other(other) = problem else {
        return false;
    };
    other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
}

/// The usual check, but a trusted certificate may be a server's own, as with OpenSSL. That is what
/// `openssl req -x509` makes, and so what many private servers have.
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    roots: Roots,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .usual
            .verify_server_cert(own, intermediates, name, ocsp, now)
        {
            // This error comes only after the dates have passed their check.
            Err(Error::InvalidCertificate(problem))
                if is_authority_as_server(&problem) && self.roots.contains(own) =>
            {
                verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

    use super::*;

    /// A self-signed authority, as a server's own certificate.
    fn passes(last_year: i32, name: &str, is_trusted: bool) -> bool {
        let mut params = CertificateParams::new(["a.test".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let own = params.self_signed(&KeyPair::generate().unwrap()).unwrap();
        let mut store = RootCertStore::empty();
        store
            .add(webpki_root_certs::TLS_SERVER_ROOT_CERTS[0].clone())
            .unwrap();
        let mut roots = Roots::default();
        if is_trusted {
            roots.add(own.der());
        }
        let usual = WebPkiServerVerifier::builder_with_provider(store.into(), provider());
        let usual = usual.build().unwrap();
        let name = ServerName::try_from(name).unwrap();
        Verifier { usual, roots }
            .verify_server_cert(own.der(), &[], &name, &[], UnixTime::now())
            .is_ok()
    }

    #[test]
    fn a_trusted_certificate_serves_its_own_name_until_it_expires() {
        assert!(passes(4000, "a.test", true));
        assert!(!passes(4000, "a.test", false));
        assert!(!passes(4000, "b.test", true));
        assert!(!passes(2001, "a.test", true));
    }
}
