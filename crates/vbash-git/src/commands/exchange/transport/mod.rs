//! Talking to another repository: one that the sandbox can see, or one behind an HTTP server.

mod address;
#[cfg(feature = "http")]
mod http;
mod local;
#[cfg(feature = "http")]
mod packet;
#[cfg(feature = "http")]
mod protocol;

pub use self::address::{Address, base_of, default_remote, without_credentials};
pub use self::local::{Local, is_hidden};
use crate::config::Config;
use crate::prelude::*;
use crate::refs;
use crate::store::Incoming;

pub trait Transport {
    /// At least the references whose names start with one of `prefixes`.
    fn list(&mut self, prefixes: &[Vec<u8>]) -> Result<Listing>;

    /// Writes a pack that meets the request.
    fn fetch(&self, request: &Request, pack: &Incoming) -> Result<ShallowUpdate>;
}

/// A relative path starts at `base`.
pub fn connect<'a>(
    cx: &'a Context<'a>,
    config: &Config,
    address: &Address,
    base: &[u8],
) -> Result<Box<dyn Transport + 'a>> {
    address.require_allowed(cx, config)?;
    match address.local_path()? {
        Some(path) => Ok(Box::new(Local::require(cx, base, &path)?)),
        None => connect_over_http(cx, config, address),
    }
}

#[cfg(feature = "http")]
fn connect_over_http<'a>(
    cx: &'a Context<'a>,
    config: &Config,
    address: &Address,
) -> Result<Box<dyn Transport + 'a>> {
    Ok(Box::new(http::Http::new(cx, config, address)?))
}

#[cfg(not(feature = "http"))]
fn connect_over_http<'a>(
    _: &'a Context<'a>,
    _: &Config,
    address: &Address,
) -> Result<Box<dyn Transport + 'a>> {
    Err(fatal!(
        "unable to access '{}': this build has no HTTP",
        address.shown().as_bstr()
    ))
}

#[derive(Clone)]
pub struct RemoteRef {
    pub name: Vec<u8>,
    pub id: Id,
    /// What an annotated tag ends in.
    pub peeled: Option<Id>,
    /// The reference that a symbolic one leads to.
    pub target: Option<Vec<u8>>,
}

/// Every name in it is `HEAD` or a valid one below `refs/`.
#[derive(Default)]
pub struct Listing {
    pub references: Buffer<RemoteRef>,
    /// The branch that `HEAD` names, if it has no commit yet.
    pub unborn_branch: Option<Vec<u8>>,
}

impl Listing {
    fn add(&mut self, reference: RemoteRef) -> Result<()> {
        if reference.name != b"HEAD" {
            require_storable(&reference.name)?;
        }
        let target = reference.target.as_deref();
        target.map(require_storable).transpose()?;
        let size = reference.name.len() + target.unwrap_or_default().len();
        self.references.push_owning(size, reference)
    }

    pub fn get(&self, name: &[u8]) -> Option<&RemoteRef> {
        self.references.iter().find(|found| found.name == name)
    }

    /// The reference that a short name means.
    pub fn find(&self, short: &[u8]) -> Option<&RemoteRef> {
        refs::expansions(short).find_map(|name| self.get(&name))
    }

    /// The branch that `HEAD` is on.
    pub fn head_branch(&self) -> Option<&[u8]> {
        let target = self.get(b"HEAD").and_then(|head| head.target.as_deref());
        let branch = target.or(self.unborn_branch.as_deref());
        branch.filter(|name| name.starts_with(b"refs/heads/"))
    }
}

/// Fails unless a reference with this name stays below `refs/`, and can be read back.
pub fn require_storable(name: &[u8]) -> Result<()> {
    let is_short = name.len() <= 1000 && path::components(name).all(|part| part.len() <= 250);
    if is_short && name.starts_with(b"refs/") && refs::is_valid(name) {
        return Ok(());
    }
    let start = &name[..name.len().min(200)];
    Err(fatal!("refusing the bad ref name {:?}", start.as_bstr()))
}

/// The protocol's word for all of history.
pub const WHOLE_DEPTH: u32 = i32::MAX as u32;

#[derive(Clone, Copy)]
pub enum Depth {
    /// This many commits from each tip.
    Total(u32),
    /// This many more than there are.
    More(u32),
}

impl Depth {
    pub fn parse(text: &[u8]) -> Result<u32> {
        match number::<i32>(text) {
            Some(depth @ 1..) => Ok(depth as u32),
            _ => Err(fatal!("depth {} is not a positive number", text.as_bstr())),
        }
    }
}

pub struct Request<'a> {
    pub wants: &'a [Id],
    /// Commits that we have, with all that they lead to.
    pub haves: &'a [Id],
    /// Our commits that lack their parents.
    pub shallow: &'a [Id],
    pub depth: Option<Depth>,
    pub includes_tags: bool,
}

#[derive(Default)]
pub struct ShallowUpdate {
    /// Commits whose parents were left out.
    pub shallow: Buffer<Id>,
    /// Shallow commits of ours whose parents were sent.
    pub unshallow: Buffer<Id>,
}
