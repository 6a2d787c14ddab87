//! Which paths a token may read.
//!
//! GitLab and Artifactory take one token for much more than packages, and some of their pages show it. An install
//! script can ask for any path, so a token goes only where its registry's files can be.

use sandbox_core::{Result, SecretHeader};

use super::found::{Tie, Token};

/// Where a kind of registry keeps its files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Below its URL.
    Below,
    /// Wherever its index says.
    BesideIndex,
}

const INDEX_FOLDERS: [&str; 3] = ["simple/", "+simple/", "index/"];
const FILE_FOLDERS: [&str; 3] = ["packages/", "files/", "+f/"];

/// A path with one of these is on a server that does other things too.
const SHARED_SERVER_MARKS: [&str; 3] = ["/api/", "/artifactory/", "/repository/"];

/// Its links name a feed by its id, and not as the user wrote it. It serves only packages.
const AZURE: &str = "pkgs.dev.azure.com";

/// GitLab serves npm's listings for a whole group or server, but each archive below its own project.
const GITLAB_NPM_ARCHIVES: &str = "/api/v4/projects/*/packages/npm/";

/// Where npm, Artifactory and RubyGems tell a user's keys, or the login itself.
const ACCOUNT_PAGES: [&str; 7] = [
    "-/npm/v1/tokens",
    "-/npm/v1/user",
    "-/user",
    "api/npm/auth",
    "api/npm/*/auth",
    "api/security",
    "api/v1/api_key*",
];

/// `token`, once for each path that it may read.
pub(super) fn headers(token: &Token, layout: Layout) -> Result<Vec<SecretHeader>> {
    let Token { address, login, .. } = token;
    let host = address.host.to_string();
    let mut header = SecretHeader::new(&host, &login.header, &login.value.text)?;
    if address.is_encrypted() {
        header = header.https_only();
    }
    for page in ACCOUNT_PAGES {
        header = header.except(page);
    }
    let paths = paths(token, layout).into_iter();
    Ok(paths.map(|path| header.clone().for_reading(path)).collect())
}

fn paths(token: &Token, layout: Layout) -> Vec<String> {
    let path = token.address.path();
    let above_index = INDEX_FOLDERS.iter().find_map(|index| {
        path.strip_suffix(index)
            .filter(|above| above.ends_with('/'))
    });

    // The project could name any path on a host that is no registry at all.
    if matches!(token.tie, Tie::HostOnly(_)) {
        let Some(above) = above_index else {
            return Vec::new();
        };
        let beside = FILE_FOLDERS.iter().map(|folder| format!("{above}{folder}"));
        return beside.chain([path.clone()]).collect();
    }

    let mut paths = vec![path.clone()];
    if layout == Layout::BesideIndex {
        paths.extend(above_index.map(String::from));
    }
    if let Some((start, rest)) = path.split_once("/api/v4/")
        && rest.ends_with("packages/npm/")
        && !rest.starts_with("projects/")
    {
        paths.push(format!("{start}{GITLAB_NPM_ARCHIVES}"));
    }
    let is_shared = SHARED_SERVER_MARKS.iter().any(|mark| path.contains(mark));
    if token.address.name() == AZURE || layout == Layout::BesideIndex && !is_shared {
        paths.push("/".into());
    }
    paths.dedup();
    paths
}
