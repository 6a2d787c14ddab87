//! The names of files that hold secrets.

use sandbox_settings::Format;

use super::SET_ASIDE_MARK;
use crate::Secrecy;

/// The words that mark a file of variables as a template.
const TEMPLATE_WORDS: [&str; 8] = [
    "defaults", "dist", "example", "examples", "sample", "schema", "template", "tpl",
];

const SSH_KEYS: [&str; 6] = [
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    "id_rsa",
];

/// How to tell whether a file is a private key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyTest {
    /// Its name says so.
    Always,
    /// It is one, unless it is plainly a certificate or a public key.
    UnlessPublic,
    /// Many ordinary files have such a name, so its content must say so.
    IfPrivate,
}

/// What may be secret about a file called `name`, in a folder called `folder`.
pub(crate) fn secrecy(folder: &str, name: &str) -> Option<Secrecy> {
    if is_variables_file(name) || is_credentials_file(folder, name) {
        return Some(Secrecy::Whole);
    }
    if let Some(format) = Format::of(folder, name) {
        return Some(Secrecy::Settings(format));
    }
    key_test(folder, name).map(Secrecy::Key)
}

/// Whether a folder's name can make a file in it a secret.
pub(crate) fn may_mark_secrets(folder: &str) -> bool {
    folder.starts_with('.') || matches!(folder, "gcloud" | "gh")
}

fn is_variables_file(name: &str) -> bool {
    // Emacs saves unsaved changes as `#NAME#`, and many editors keep `NAME~`.
    let name = name.trim_matches(['#', '~']);
    let is_kind = |stem: &str| match name.strip_prefix(stem) {
        Some(rest) => rest.is_empty() || rest.starts_with(['.', '-', '_']),
        None => false,
    };
    // Go's toolchain keeps its public defaults in `go.env`.
    let has_extension = name.ends_with(".env") && name != "go.env";
    if !has_extension && !is_kind(".env") && !is_kind(".envrc") && !is_kind(".dev.vars") {
        return false;
    }
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    let is_template = words.any(|word| TEMPLATE_WORDS.contains(&word));
    !is_template && !name.contains(SET_ASIDE_MARK)
}

fn is_credentials_file(folder: &str, name: &str) -> bool {
    match (folder, name) {
        (
            _,
            ".netrc"
            | "_netrc"
            | ".pypirc"
            | ".git-credentials"
            | ".pgpass"
            | ".vault-token"
            | ".vault_pass"
            | ".s3cfg"
            | ".boto"
            | ".dockercfg"
            | ".secrets"
            | ".sentryclirc"
            | ".terraformrc"
            | "terraform.rc"
            | "credentials.tfrc.json"
            | "application_default_credentials.json"
            | "accesstokens.json"
            | "msal_token_cache.json"
            | "kubeconfig",
        )
        | (".aws", "credentials")
        | (".cargo", "credentials" | "credentials.toml")
        | (".docker", "config.json")
        | (".gem", "credentials")
        | (".kube" | ".oci", "config")
        | (".streamlit", "secrets.toml")
        | ("gcloud", "credentials.db" | "access_tokens.db")
        | ("gh", "hosts.yml") => true,
        _ => match extension(name) {
            "tfstate" | "kubeconfig" => true,
            "backup" => name.contains(".tfstate."),
            "tfvars" => name.contains("secret"),
            _ => false,
        },
    }
}

fn key_test(folder: &str, name: &str) -> Option<KeyTest> {
    match extension(name) {
        "p12" | "pfx" | "jks" | "keystore" | "ppk" | "p8" => Some(KeyTest::Always),
        "pem" | "key" => Some(KeyTest::UnlessPublic),
        "asc" | "priv" => Some(KeyTest::IfPrivate),
        "json" => json_key_test(name),
        "pub" => None,
        _ if SSH_KEYS.contains(&name) => Some(KeyTest::Always),
        _ if folder == ".ssh" || name.starts_with("id_") => Some(KeyTest::IfPrivate),
        "" => {
            let mut marks = ["key", "_rsa", "_ecdsa", "_ed25519"].into_iter();
            marks
                .any(|mark| name.contains(mark))
                .then_some(KeyTest::IfPrivate)
        }
        _ => None,
    }
}

/// Cloud consoles hand their keys out under such names.
fn json_key_test(name: &str) -> Option<KeyTest> {
    let stem = name.strip_suffix(".json")?;
    let marks = [
        "service-account",
        "service_account",
        "serviceaccount",
        "client_secret",
        "firebase-adminsdk",
    ];
    if stem == "credentials" || marks.iter().any(|mark| stem.contains(mark)) {
        return Some(KeyTest::Always);
    }
    let may_be_key = stem.ends_with("key") || stem.ends_with("credentials");
    may_be_key.then_some(KeyTest::IfPrivate)
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(path: &str) -> Option<Secrecy> {
        let (folder, name) = path.split_once('/').unwrap_or(("app", path));
        secrecy(folder, name)
    }

    #[test]
    fn variables_and_credentials_are_secret_by_name() {
        let names = ".env .env.local .env.production.local .env-test .env~ #.env# .env.swp prod.env .envrc .envrc.local \
                     .dev.vars .dev.vars.staging .netrc .pypirc .aws/credentials .kube/config terraform.tfstate \
                     terraform.tfstate.backup terraform.tfstate.1700000000.backup";
        for name in names.split_whitespace() {
            assert_eq!(of(name), Some(Secrecy::Whole), "{name}");
        }
    }

    #[test]
    fn templates_and_ordinary_files_are_not() {
        let names = ".env.example .env.local.sample .env-template example.env .envrc.example .environment env a.env.rs \
                     go.env credentials config id_rsa.pub keyboard.rs package.json main.tf prod.tfvars";
        for name in names.split_whitespace() {
            assert_eq!(of(name), None, "{name}");
        }
    }
}
