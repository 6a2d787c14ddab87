//! Finding and reading trusted certificates.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sandbox_core::{Error, Result, expand_home};

/// Where systems keep all their roots in one file.
pub const SYSTEM_BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/tls/cert.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Each names a PEM file of roots, for some programs.
pub const ROOT_VARIABLES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "BUNDLE_SSL_CA_CERT",
    "CARGO_HTTP_CAINFO",
    "COMPOSER_CAFILE",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "HTTPLIB2_CA_CERTS",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// Many times the largest bundle.
const LARGEST_FILE: u64 = 8 << 20;

/// A set of trusted certificates, in DER.
#[derive(Clone, Default)]
pub struct Roots(BTreeSet<Vec<u8>>);

impl Roots {
    /// The system's, and those that this process's variables name. They are read once.
    pub fn of_host() -> &'static Self {
        static HOST: OnceLock<Roots> = OnceLock::new();
        HOST.get_or_init(Self::read_host)
    }

    fn read_host() -> Self {
        let mut roots = Self::default();
        // With SSL_CERT_FILE or SSL_CERT_DIR, these are theirs and not the system's.
        for certificate in rustls_native_certs::load_native_certs().certs {
            roots.add(&certificate);
        }

        let mut bundles = SYSTEM_BUNDLES.iter().map(PathBuf::from);
        let system = bundles.find(|path| path.is_file());
        // A bare container has none, and Windows fetches most of its own on first use.
        if system.is_none() {
            for certificate in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
                roots.add(certificate);
            }
        }
        let named = ROOT_VARIABLES.iter().filter_map(env::var_os);
        let files: BTreeSet<PathBuf> = named.map(PathBuf::from).chain(system).collect();
        for file in files {
            roots.add_if_readable(&file);
        }
        roots
    }

    /// The certificates in PEM files that somebody has asked for, so that a bad file is an error.
    pub fn of_files(files: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for file in files {
            let failed =
                |error| Error::io(format!("the certificates in {}", file.display()), error);
            let mut found = Self::default();
            found.add_pem(&read(&expand_home(file)).map_err(failed)?);
            if found.is_empty() {
                return Err(failed(io::Error::other("it holds none in PEM format")));
            }
            all.extend(&found);
        }
        Ok(all)
    }

    /// Adds those of a PEM file, which a stale setting may have named.
    pub fn add_if_readable(&mut self, file: &Path) {
        if let Ok(text) = read(file) {
            self.add_pem(&text);
        }
    }

    /// Adds the certificates in `text`, and nothing else of it.
    pub fn add_pem(&mut self, text: &[u8]) {
        for certificate in CertificateDer::pem_slice_iter(text).flatten() {
            self.add(&certificate);
        }
    }

    /// Adds one, if it is a certificate.
    pub fn add(&mut self, der: &[u8]) {
        if webpki::anchor_from_trusted_cert(&der.into()).is_ok() {
            self.0.insert(der.to_vec());
        }
    }

    /// Adds all of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each one.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    pub(crate) fn contains(&self, der: &[u8]) -> bool {
        self.0.contains(der)
    }

    /// All of them, as a PEM file.
    pub fn to_pem(&self) -> Vec<u8> {
        const BYTES_IN_A_LINE: usize = 48;
        let mut text = String::new();
        for der in self.iter() {
            text += "-----BEGIN CERTIFICATE-----\n";
            for line in der.chunks(BYTES_IN_A_LINE) {
                data_encoding::BASE64.encode_append(line, &mut text);
                text.push('\n');
            }
            text += "-----END CERTIFICATE-----\n";
        }
        text.into_bytes()
    }
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(file)?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err(io::Error::other("it is not a plain file of at most 8 MiB"));
    }
    fs::read(file)
}
