//! Finding and opening a repository.

use std::cell::{Cell, OnceCell, RefCell};

use sandbox_guard::git::UserSettings;

use crate::config::{Config, Editor, Key, Place, Scope};
use crate::object::{EMPTY_TREE, SHA1, tag_target};
use crate::paths::{self, Attributes};
use crate::prelude::*;
use crate::refs::Refs;
use crate::store::Store;
use crate::tree::PathTrail;

pub struct Repo<'a> {
    pub cx: &'a Context<'a>,
    pub git_dir: Vec<u8>,
    /// What linked work trees share. It is `git_dir` for the main one.
    pub common_dir: Vec<u8>,
    pub work_tree: Option<Vec<u8>>,
    /// The working folder within the work tree, with a final slash. It is empty at the top.
    pub prefix: Vec<u8>,
    pub config: Config,
    /// What the host's user has set for every repository.
    pub host_user: UserSettings,
    pub store: Store<'a>,
    pub refs: Refs<'a>,
    pub attributes: Attributes,
    /// The commits whose parents a shallow clone left out, in order.
    pub shallow: Buffer<Id>,
    /// Blobs that are not stored, but are the content of these files in the work tree.
    pub unstored: RefCell<(HashMap<Id, Vec<u8>>, Lease)>,
    pub path_trail: Cell<PathTrail>,
    replacements: OnceCell<HashMap<Id, Id>>,
    default_abbrev: OnceCell<usize>,
    prints_to_terminal: OnceCell<bool>,
}

impl<'a> Repo<'a> {
    pub fn discover(cx: &'a Context<'a>) -> Result<Self> {
        if let Some(repo) = Self::find(cx)? {
            return Ok(repo);
        }
        if let Some(named) = cx.var("GIT_DIR") {
            return Err(fatal!("not a git repository: '{}'", named.as_bstr()));
        }
        cx.note_missing_repository().optional()?;
        Err(fatal!(
            "not a git repository (or any of the parent directories): .git"
        ))
    }

    /// The repository that the environment names, or the one around the working folder.
    pub fn find(cx: &'a Context<'a>) -> Result<Option<Self>> {
        let Some(repo) = Self::search(cx)? else {
            return Ok(None);
        };
        // With a work tree in there, `git clean` would remove the history.
        let is_in_git_folder =
            |top: &Vec<u8>| path::join(top, b"").starts_with(&path::join(&repo.common_dir, b""));
        if !repo.work_tree.as_ref().is_some_and(is_in_git_folder) {
            cx.act_as_git_in(&repo.common_dir);
        }
        Ok(Some(repo))
    }

    fn search(cx: &'a Context<'a>) -> Result<Option<Self>> {
        let cwd = cx.cwd();
        let work_tree = cx
            .var("GIT_WORK_TREE")
            .map(|dir| cx.canonicalize(&dir).context(|| dir.as_bstr()))
            .transpose()?;
        if let Some(named) = cx.var("GIT_DIR") {
            let Some(dir) = git_dir_at(cx, &named)? else {
                return Ok(None);
            };
            return Self::open(cx, dir, work_tree, Some(&cwd)).map(Some);
        }
        let ceilings = cx.var("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let mut dir = &cwd[..];
        loop {
            if let Some(git_dir) = git_dir_at(cx, &path::join(dir, b".git"))? {
                return Self::open(cx, git_dir, work_tree, Some(dir)).map(Some);
            }
            if let Some(git_dir) = git_dir_at(cx, dir)? {
                return Self::open(cx, git_dir, work_tree, None).map(Some);
            }
            if dir == b"/"
                || ceilings
                    .split_str(":")
                    .any(|ceiling| path::trim_slashes(ceiling) == path::dir_name(dir))
            {
                return Ok(None);
            }
            dir = path::dir_name(dir);
        }
    }

    pub fn holds_repository(&self, folder: &[u8]) -> Result<bool> {
        let Ok(dot_git) = self.work_path(&path::join(folder, b".git")) else {
            return Ok(false);
        };
        match git_dir_at(self.cx, &dot_git) {
            // A `.git` file that leads nowhere.
            Err(_) if self.cx.stat(&dot_git)?.is_file() => Ok(false),
            git_dir => Ok(git_dir?.is_some()),
        }
    }

    /// The repository whose work tree is the folder at `path` in this one's.
    pub fn nested(&self, path: &[u8]) -> Result<Option<Self>> {
        let dir = self.work_path(path)?;
        git_dir_at(self.cx, &bytes![dir, "/.git"])?
            .map(|git_dir| Self::open(self.cx, git_dir, Some(dir), None))
            .transpose()
    }

    pub fn open(
        cx: &'a Context<'a>,
        git_dir: Vec<u8>,
        work_tree: Option<Vec<u8>>,
        found_in: Option<&[u8]>,
    ) -> Result<Self> {
        let common_dir = match cx.read_file(&bytes![git_dir, "/commondir"]).or_absent()? {
            Some(dir) => cx
                .canonicalize(&paths::absolute(&git_dir, dir.trim_ascii()))
                .context(|| "commondir")?,
            None => git_dir.clone(),
        };
        let place = Place {
            git_dir: &git_dir,
            common_dir: &common_dir,
        };
        let mut config = Config::load(cx, Some(&place))?;
        require_known_format(cx, &config, &common_dir)?;
        let is_main = git_dir == common_dir;
        let work_tree = match (work_tree, config.get("core.worktree").filter(|_| is_main)) {
            (Some(dir), _) => Some(dir),
            (None, Some(dir)) => Some(
                cx.canonicalize(&paths::absolute(&git_dir, dir))
                    .context(|| "core.worktree")?,
            ),
            (None, None) if is_main && config.flag("core.bare")? == Some(true) => None,
            (None, None) => found_in.map(<[u8]>::to_vec),
        };
        let host_user = match &work_tree {
            // A linked worktree in memory gets the settings of the checkout that it belongs to.
            Some(top) if !is_main && cx.host_owner(top).optional()?.flatten().is_none() => {
                let checkout = common_dir.strip_suffix(b"/.git").unwrap_or(top);
                config.add_from_host(cx, checkout, Some(&place))?
            }
            Some(top) => config.add_from_host(cx, top, Some(&place))?,
            None => UserSettings::default(),
        };
        let cwd = path::join(&cx.cwd(), b"");
        let prefix = work_tree
            .as_ref()
            .and_then(|top| cwd.strip_prefix(&path::join(top, b"")[..]))
            .unwrap_or_default();
        let shallow = cx
            .read_file(&bytes![common_dir, "/shallow"])
            .or_absent()?
            .unwrap_or_default();
        let mut shallow = Buffer::adopt(
            shallow
                .lines()
                .filter_map(|line| Id::from_hex(line).ok())
                .collect(),
        )?;
        sort_by(&mut shallow, Id::cmp)?;
        Ok(Self {
            cx,
            store: Store::open(cx, bytes![common_dir, "/objects"])?,
            refs: Refs::new(cx, &git_dir, &common_dir),
            prefix: prefix.to_vec(),
            git_dir,
            common_dir,
            work_tree,
            config,
            host_user,
            attributes: Attributes::default(),
            shallow,
            unstored: RefCell::default(),
            path_trail: Cell::default(),
            replacements: OnceCell::new(),
            default_abbrev: OnceCell::new(),
            prints_to_terminal: OnceCell::new(),
        })
    }

    /// Forgets what another command may have changed meanwhile.
    pub fn forget_cached(&self) {
        self.attributes.forget();
        self.refs.forget_packed();
        self.unstored.take();
    }

    pub fn top(&self) -> Result<&[u8]> {
        self.work_tree
            .as_deref()
            .ok_or_else(|| fatal!("this operation must be run in a work tree"))
    }

    /// Where a path of the work tree is.
    pub fn work_path(&self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(path::join(self.top()?, path))
    }

    pub fn git_path(&self, name: &str) -> Vec<u8> {
        bytes![self.git_dir, "/", name]
    }

    pub fn has_git_file(&self, name: &str) -> Result<bool> {
        Ok(self.cx.lstat(&self.git_path(name)).or_absent()?.is_some())
    }

    pub fn edit_config(&self) -> Result<Editor<'a>> {
        Editor::open(self.cx, &bytes![self.common_dir, "/config"])
    }

    pub fn set_config(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.edit_config()?.set(&Key::parse(key)?, value)
    }

    /// The host is asked once, and not for each commit that is shown.
    pub fn prints_to_terminal(&self) -> bool {
        let ask = || self.cx.out.is_terminal();
        *self.prints_to_terminal.get_or_init(ask)
    }

    /// Prints a line on standard error.
    pub fn note(&self, line: impl AsRef<[u8]>) -> Result<()> {
        self.cx.write_stderr(&bytes![line, "\n"])
    }

    /// A commit as history shows it: replaced if `git replace` says so, and without parents at a shallow edge.
    pub fn commit(&self, id: Id) -> Result<Rc<Commit>> {
        let mut commit = Commit::parse(id, self.commit_data(id)?)?;
        if self.shallow.binary_search(&id).is_ok() {
            commit.parents.clear();
        }
        Ok(Rc::new(commit))
    }

    fn commit_data(&self, id: Id) -> Result<Rc<Buffer>> {
        let stored = self.replacements()?.get(&id).copied().unwrap_or(id);
        self.store.read_as(stored, ObjectKind::Commit)
    }

    fn replacements(&self) -> Result<&HashMap<Id, Id>> {
        if let Some(replacements) = self.replacements.get() {
            return Ok(replacements);
        }
        let is_off = self.config.flag("core.usereplacerefs")? == Some(false);
        let refs = if is_off || self.cx.var("GIT_NO_REPLACE_OBJECTS").is_some() {
            Buffer::new()
        } else {
            self.refs.list(b"refs/replace/")?
        };
        let pairs = refs
            .iter()
            .filter_map(|found| Some((Id::from_hex(path::base_name(&found.name)).ok()?, found.id)));
        Ok(self.replacements.get_or_init(|| pairs.collect()))
    }

    /// What a chain of tags ends in.
    pub fn peel(&self, mut id: Id) -> Result<(Id, ObjectKind)> {
        loop {
            match self.store.read(id)? {
                object if object.kind == ObjectKind::Tag => id = tag_target(id, &object.data)?,
                object => return Ok((id, object.kind)),
            }
        }
    }

    /// The object of this kind that `id` is or leads to.
    pub fn peel_to(&self, id: Id, wanted: ObjectKind) -> Result<Option<Id>> {
        if wanted == ObjectKind::Tag {
            return Ok((self.store.read(id)?.kind == wanted).then_some(id));
        }
        Ok(match self.peel(id)? {
            (id, ObjectKind::Commit) if wanted == ObjectKind::Tree => Some(self.commit(id)?.tree),
            (id, kind) => (kind == wanted).then_some(id),
        })
    }

    /// A commit's tree. Before the first commit it is empty.
    pub fn tree_of(&self, commit: Option<Id>) -> Result<Id> {
        let Some(id) = commit else {
            return Ok(EMPTY_TREE);
        };
        let data = self.commit_data(id)?;
        let tree = gix_object::CommitRefIter::from_bytes(&data, SHA1).tree_id();
        tree.map_err(|_| fatal!("commit {id} is corrupt"))
    }

    pub fn head_tree(&self) -> Result<Id> {
        self.tree_of(self.refs.head()?.id)
    }

    pub fn short(&self, id: Id) -> Result<String> {
        self.abbreviate(id, None)
    }

    /// The shortest start of `id`, of at least `digits`, that names no other object.
    pub fn abbreviate(&self, id: Id, digits: Option<usize>) -> Result<String> {
        let mut digits = digits
            .map_or_else(|| self.default_abbrev(), Ok)?
            .clamp(4, 40);
        if digits < 40 {
            digits = digits.max(self.store.shared_digits(id)? + 1);
        }
        Ok(id.to_hex_with_len(digits).to_string())
    }

    pub fn default_abbrev(&self) -> Result<usize> {
        if let Some(&digits) = self.default_abbrev.get() {
            return Ok(digits);
        }
        let digits = match self.config.get("core.abbrev") {
            None | Some(b"auto") => (self.store.packed_count()?.max(1).ilog2() as usize + 1)
                .div_ceil(2)
                .max(7),
            Some(digits) => number(digits).unwrap_or(40),
        };
        Ok(*self.default_abbrev.get_or_init(|| digits))
    }
}

/// The repository folder that `path` is, or points at with a `gitdir:` line.
pub fn git_dir_at(cx: &Context, path: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut dir = path.to_vec();
    let Some(found) = cx.stat(path).if_present(path)? else {
        return Ok(None);
    };
    if found.is_file() {
        let text = cx.read_file(path).context(|| path.as_bstr())?;
        let target = text
            .strip_prefix(b"gitdir: ")
            .ok_or_else(|| fatal!("invalid gitfile format: {}", path.as_bstr()))?;
        dir = paths::absolute(path::dir_name(path), target.trim_ascii());
    }
    let has = |name: &str| {
        let file = bytes![dir, "/", name];
        Ok::<_, Error>(cx.stat(&file).if_present(&file)?.is_some())
    };
    if has("HEAD")? && (has("commondir")? || has("objects")? && has("refs")?) {
        return cx.canonicalize(&dir).map(Some);
    }
    if found.is_file() {
        Err(fatal!("not a git repository: {}", dir.as_bstr()))
    } else {
        Ok(None)
    }
}

fn require_known_format(cx: &Context, config: &Config, common_dir: &[u8]) -> Result<()> {
    if let Some(version) = config
        .get("core.repositoryformatversion")
        .filter(|version| !matches!(version, [b'0' | b'1']))
    {
        return Err(fatal!(
            "Expected git repo version <= 1, found {}",
            version.as_bstr()
        ));
    }
    for setting in config
        .settings
        .iter()
        .filter(|setting| setting.scope == Scope::Local)
    {
        match (
            setting.key.strip_prefix(b"extensions."),
            setting.value.as_deref().unwrap_or_default(),
        ) {
            (
                None
                | Some(
                    b"noop" | b"partialclone" | b"preciousobjects" | b"relativeworktrees"
                    | b"worktreeconfig",
                ),
                _,
            ) => {}
            (Some(b"objectformat"), b"sha1") | (Some(b"refstorage"), b"files") => {}
            (Some(name), value) => {
                return Err(fatal!(
                    "this repository's format is not supported: {} = {}",
                    name.as_bstr(),
                    value.as_bstr()
                ));
            }
        }
    }
    if cx
        .lstat(&bytes![common_dir, "/info/grafts"])
        .or_absent()?
        .is_some()
    {
        return Err(fatal!(
            "this repository's format is not supported: it has grafts"
        ));
    }
    let variables = [
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_NAMESPACE",
    ];
    variables
        .iter()
        .find(|name| cx.var(name).is_some())
        .map_or(Ok(()), |name| Err(fatal!("{name} is not supported")))
}
