//! Maven's `settings.xml`: where it downloads from, how it logs in there, and a copy without secrets.

use crate::secret::property;
use crate::syntax::xml::{self, Element};
use crate::syntax::{self, Unreadable};

/// What is copied. The local repository and the proxies are out of a sandbox's reach, and servers hold the secrets.
const COPIED: &[&str] = &[
    "activeProfiles",
    "interactiveMode",
    "mirrors",
    "offline",
    "pluginGroups",
    "pluginRepositories",
    "profiles",
    "repositories",
];

const REPOSITORIES: &[&str] = &[
    "repositories/repository",
    "pluginRepositories/pluginRepository",
    "profiles/profile/repositories/repository",
    "profiles/profile/pluginRepositories/pluginRepository",
];

/// What a file says about registries. Each text is as it is written, so it may hold `${env.NAME}`.
#[derive(Default)]
pub struct Settings {
    /// The mirrors that are not blocked.
    pub mirrors: Vec<Repository>,
    /// The repositories of artifacts and of plugins, in every profile, whether it is active or not.
    pub repositories: Vec<Repository>,
    /// The logins.
    pub servers: Vec<Server>,
}

/// A place to download from.
#[derive(Debug, PartialEq, Eq)]
pub struct Repository {
    /// The id of the [`Server`] that has its login.
    pub id: String,
    /// Its address.
    pub url: String,
    /// For a mirror, the repositories that it stands for, such as `*` or `central`.
    pub mirror_of: Option<String>,
}

/// A login. It holds secrets, and so cannot be printed.
pub struct Server {
    /// The id of the [`Repository`] that it is for.
    pub id: String,
    /// The name for basic authentication.
    pub username: Option<String>,
    /// Its password, which Maven has encrypted if it is in braces.
    pub password: Option<String>,
    /// The names and values of its `httpHeaders`.
    pub headers: Vec<(String, String)>,
}

/// Reads a `settings.xml`, or the repositories of a `pom.xml`.
///
/// # Errors
///
/// The file is not XML.
pub fn read(text: &[u8]) -> Result<Settings, Unreadable> {
    let root = parse(text)?;
    let mut mirrors = root.all("mirrors/mirror");
    mirrors.retain(|mirror| mirror.text_at("blocked").as_deref() != Some("true"));
    let repositories = REPOSITORIES.iter().flat_map(|path| root.all(path));
    Ok(Settings {
        mirrors: mirrors.into_iter().filter_map(repository).collect(),
        repositories: repositories.filter_map(repository).collect(),
        servers: root.all("servers/server").into_iter().map(server).collect(),
    })
}

/// A new `settings.xml` with the mirrors, profiles and repositories of `text`, and none of its secrets.
///
/// # Errors
///
/// The file is not XML.
pub fn allowed_settings(text: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let mut root = parse(text)?;
    let mut logins = Vec::new();
    for server in root.all("servers/server").into_iter().map(server) {
        logins.extend(server.password);
        logins.extend(server.headers.into_iter().map(|(_, value)| value));
    }
    root.text.clear();
    root.children
        .retain(|child| COPIED.contains(&child.name.as_str()));
    remove_secrets(&mut root, &logins);
    let mut file = String::new();
    root.write(&mut file, "");
    Ok(file.into_bytes())
}

fn parse(text: &[u8]) -> Result<Element, Unreadable> {
    let (_, text) = syntax::split_mark(text);
    xml::parse(&syntax::decode(text))
}

fn repository(element: &Element) -> Option<Repository> {
    Some(Repository {
        id: element.text_at("id").unwrap_or_default(),
        url: element.text_at("url")?,
        mirror_of: element.text_at("mirrorOf"),
    })
}

fn server(element: &Element) -> Server {
    let header = |header: &Element| header.text_at("name").zip(header.text_at("value"));
    let headers = element.all("configuration/httpHeaders/property");
    Server {
        id: element.text_at("id").unwrap_or_default(),
        username: element.text_at("username"),
        password: element.text_at("password"),
        headers: headers.into_iter().filter_map(header).collect(),
    }
}

/// Whatever its name, a property is secret if a server's login names it or has its value.
fn is_part_of(login: &str, property: &Element) -> bool {
    let value = property.text.trim();
    let is_same = !value.is_empty() && (login == value || login.ends_with(&format!(" {value}")));
    is_same || login.contains(&format!("${{{}}}", property.name))
}

fn remove_secrets(element: &mut Element, logins: &[String]) {
    if element.name == "properties" {
        let is_secret = |child: &Element| {
            property::is_secret(&child.name, &child.text)
                || logins.iter().any(|login| is_part_of(login, child))
        };
        element.children.retain(|child| !is_secret(child));
    }
    element.text = property::without_secrets(&element.text);
    for child in &mut element.children {
        remove_secrets(child, logins);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_property_that_is_a_servers_login_is_left_out() {
        let text = "<settings><servers><server><password>${corp}</password></server>\
            <server><password>winter</password></server></servers><profiles><profile><properties>\
            <corp>summer</corp><deploy>winter</deploy><other>spring</other>\
            </properties></profile></profiles></settings>";
        let copy = String::from_utf8(super::allowed_settings(text.as_bytes()).unwrap()).unwrap();
        let kept = ["summer", "winter", "spring"].map(|value| copy.contains(value));
        assert_eq!(kept, [false, false, true]);
    }
}
