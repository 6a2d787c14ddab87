//! Java's stores of trusted certificates.

use sandbox_tls::Roots;
use sha1::{Digest, Sha1};

/// That of every JDK's own store, which build scripts often spell out.
pub(super) const PASSWORD: &str = "changeit";

/// A store in the JKS format, which every Java reads.
pub(super) fn write(roots: &Roots) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let mut store = Vec::new();
    for number in [MAGIC, VERSION, roots.iter().len() as u32] {
        store.extend(number.to_be_bytes());
    }
    for (index, der) in roots.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        push_text(&mut store, &format!("root-{index}"));
        let creation_time = 0_u64;
        store.extend(creation_time.to_be_bytes());
        push_text(&mut store, "X.509");
        store.extend((der.len() as u32).to_be_bytes());
        store.extend(der);
    }

    let mut digest = Sha1::new();
    for unit in PASSWORD.encode_utf16() {
        digest.update(unit.to_be_bytes());
    }
    // The format's fixed salt.
    digest.update("Mighty Aphrodite");
    digest.update(&store);
    store.extend(digest.finalize());
    store
}

fn push_text(store: &mut Vec<u8>, text: &str) {
    store.extend((text.len() as u16).to_be_bytes());
    store.extend(text.as_bytes());
}

/// The certificates of a JKS store, or of a PKCS #12 one that has no password, as a JDK's has not.
/// Both hold them as plain DER.
pub(super) fn read(store: &[u8]) -> Roots {
    const LONG_SEQUENCE: [u8; 2] = [0x30, 0x82];
    let mut roots = Roots::default();
    for start in memchr::memmem::find_iter(store, &LONG_SEQUENCE) {
        let rest = &store[start..];
        if let [_, _, high, low, ..] = *rest
            && let Some(der) = rest.get(..4 + usize::from(u16::from_be_bytes([high, low])))
        {
            roots.add(der);
        }
    }
    roots
}
