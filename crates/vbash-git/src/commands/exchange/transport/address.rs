//! Where a remote is.

use percent_encoding::percent_decode;

use crate::config::Config;
use crate::prelude::*;

/// A URL or a path, as `url.*.insteadOf` leaves it. It may hold a password.
pub struct Address {
    pub url: Vec<u8>,
}

impl Address {
    pub fn new(config: &Config, url: &[u8]) -> Self {
        Self {
            url: rewrite(config, url, ".insteadof").unwrap_or_else(|| url.to_vec()),
        }
    }

    /// A word that names no remote is an address itself.
    pub fn of_remote(config: &Config, remote: &[u8]) -> Self {
        let configured = config.all(bytes!["remote.", remote, ".url"]).next();
        Self::new(config, configured.unwrap_or(remote))
    }

    /// A push goes to each of these. There is at least one.
    pub fn for_pushing(config: &Config, remote: &[u8]) -> Vec<Self> {
        let all = |name: &str| Vec::from_iter(config.all(bytes!["remote.", remote, name]));
        let mut urls = all(".pushurl");
        if urls.is_empty() {
            urls = all(".url");
            urls.extend(urls.is_empty().then_some(remote));
            let rewritten = urls
                .iter()
                .filter_map(|url| rewrite(config, url, ".pushinsteadof"));
            let rewritten: Vec<_> = rewritten.map(|url| Self { url }).collect();
            if !rewritten.is_empty() {
                return rewritten;
            }
        }
        urls.iter().map(|url| Self::new(config, url)).collect()
    }

    pub fn shown(&self) -> Vec<u8> {
        without_credentials(&self.url)
    }

    /// As `FETCH_HEAD` and the report of a fetch have it.
    pub fn shortened(&self) -> Vec<u8> {
        let shown = self.shown().replace("\n", "\\n");
        let url = shown.trim_end_with(|end| end == '/');
        url.strip_suffix(b".git").unwrap_or(url).to_vec()
    }

    pub fn is_file_url(&self) -> bool {
        self.url.starts_with(b"file://")
    }

    /// Fails if `GIT_ALLOW_PROTOCOL`, or else a setting, rules its protocol out.
    pub fn require_allowed(&self, cx: &Context, config: &Config) -> Result<()> {
        let protocol = match self.local_path()? {
            Some(_) => "file",
            None if self.url.starts_with(b"https") => "https",
            None => "http",
        };
        let policy = config.get(format!("protocol.{protocol}.allow"));
        let is_allowed = match (
            cx.var("GIT_ALLOW_PROTOCOL"),
            policy.or(config.get("protocol.allow")),
        ) {
            (Some(list), _) => list.split_str(":").any(|name| name == protocol.as_bytes()),
            (None, Some(b"never")) => false,
            (None, Some(b"user")) => cx.var("GIT_PROTOCOL_FROM_USER").is_none_or(|on| on != b"0"),
            (None, _) => true,
        };
        if !is_allowed {
            return Err(fatal!("transport '{protocol}' not allowed"));
        }
        Ok(())
    }

    /// `None` for HTTP. Any other protocol is an error.
    pub fn local_path(&self) -> Result<Option<Vec<u8>>> {
        let first_part = self.url.split_str("/").next().unwrap_or_default();
        if !first_part.contains(&b':') {
            return Ok(Some(self.url.clone()));
        }
        let protocol = match self.url.split_once_str(":").unwrap_or_default() {
            (b"http" | b"https", [b'/', b'/', ..]) => return Ok(None),
            (b"file", [b'/', b'/', rest @ ..]) => {
                let path = &rest[rest.find_byte(b'/').unwrap_or(0)..];
                return Ok(Some(percent_decode(path).collect()));
            }
            (scheme, [b'/', b'/', ..] | [b':', ..]) => scheme,
            _ => b"ssh",
        };
        Err(fatal!(
            "unable to access '{}': the protocol '{}' is not supported; use an https:// URL",
            self.shown().as_bstr(),
            protocol.as_bstr()
        ))
    }
}

/// Applies the longest of the settings `url.BASE` + `suffix` that `url` starts with.
fn rewrite(config: &Config, url: &[u8], suffix: &str) -> Option<Vec<u8>> {
    let matches = config.settings.iter().filter_map(|setting| {
        let base = setting.key.strip_prefix(b"url.")?;
        let base = base.strip_suffix(suffix.as_bytes())?;
        Some((base, url.strip_prefix(setting.value.as_deref()?)?))
    });
    let (base, rest) = matches.min_by_key(|(_, rest)| rest.len())?;
    Some(bytes![base, rest])
}

pub fn without_credentials(url: &[u8]) -> Vec<u8> {
    let Some((scheme, rest)) = url.split_once_str("://") else {
        return url.to_vec();
    };
    let authority = rest.split_str("/").next().unwrap_or_default();
    let host_start = authority.rfind_byte(b'@').map_or(0, |at| at + 1);
    bytes![scheme, "://", rest[host_start..]]
}

/// The current branch's remote, or else `origin` if there is one.
pub fn default_remote(repo: &Repo) -> Result<Option<Vec<u8>>> {
    if let Some(branch) = repo.refs.head()?.branch_name()
        && let Some(remote) = repo.config.get(bytes!["branch.", branch, ".remote"])
    {
        return Ok(Some(remote.to_vec()));
    }
    let remotes = repo.remotes();
    Ok(match remotes.first() {
        Some(only) if remotes.len() == 1 => Some(only.to_vec()),
        _ => remotes.get(&b"origin"[..]).map(|name| name.to_vec()),
    })
}

/// Where a remote's relative path starts.
pub fn base_of(repo: &Repo) -> Vec<u8> {
    let cwd = || repo.cx.cwd().to_vec();
    repo.work_tree.clone().unwrap_or_else(cwd)
}
