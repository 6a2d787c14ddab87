//! What curl says of a failure.

use vbash_kernel::{Error, Result};

use crate::failure::Failure;

pub(super) const BAD_URL: u8 = 3;

/// curl's status and words. A stop, or a mistake in the arguments, ends the command instead.
pub(crate) fn explain(failure: Failure) -> Result<(u8, String)> {
    Ok(match failure {
        Failure::UnsupportedScheme(scheme) => (1, format!("Protocol \"{scheme}\" not supported")),
        Failure::BadUrl(cause) => (BAD_URL, format!("URL rejected: {cause}")),
        Failure::UnknownHost(host) => (6, format!("Could not resolve host: {host}")),
        Failure::Refused(reason) => (7, reason),
        Failure::CannotConnect(host, port) => {
            (7, format!("Failed to connect to {host} port {port}"))
        }
        Failure::Local(Error::Stopped) => return Err(Error::Stopped),
        Failure::Local(Error::Failure(mistake)) if mistake.status.is_some() => {
            return Err(Error::Failure(mistake));
        }
        Failure::Local(error) => (
            23,
            format!("Failure writing output to destination: {error}"),
        ),
        Failure::Cut(Some(missing)) => (
            18,
            format!("transfer closed with {missing} bytes remaining to read"),
        ),
        Failure::Cut(None) => (
            18,
            "transfer closed with outstanding read data remaining".into(),
        ),
        Failure::BadEncoding(cause) => (
            61,
            format!("Error while processing content unencoding: {cause}"),
        ),
        Failure::NoReply => (52, "Empty reply from server".into()),
        Failure::TimedOut => (28, "Operation timed out".into()),
        Failure::TooManyRedirects(max) => (47, format!("Maximum ({max}) redirects followed")),
        Failure::Broken(cause) => (
            56,
            format!("Failure when receiving data from the peer: {cause}"),
        ),
        Failure::Tls(cause) => (
            if cause.contains("certificate") {
                60
            } else {
                35
            },
            format!("TLS: {cause}"),
        ),
    })
}
