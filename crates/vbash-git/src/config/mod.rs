//! Configuration: the system's, the user's, the repository's and the command line's.

mod edit;
mod host;
mod parse;

use std::path::PathBuf;

pub use self::edit::{Editor, names_remote, section_text};
use crate::paths::{self, Wildcard};
use crate::prelude::*;

const MAX_INCLUDE_DEPTH: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    System,
    Global,
    Local,
    Command,
}

pub struct Setting {
    /// In lower case, but for the subsection.
    pub key: Vec<u8>,
    /// `None` for a bare name, which means true.
    pub value: Option<Vec<u8>>,
    pub scope: Scope,
    pub file: Rc<[u8]>,
}

/// A key as the user typed it.
pub struct Key<'a> {
    section_as_typed: &'a [u8],
    name: &'a [u8],
}

impl<'a> Key<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        let lacks = |part| error!("key does not contain {part}: {}", text.as_bstr());
        let (section, name) = text
            .rsplit_once_str(".")
            .filter(|(section, _)| !section.is_empty())
            .ok_or_else(|| lacks("a section"))?;
        let first = name.first().ok_or_else(|| lacks("variable name"))?;
        let mut plain = section.iter().take_while(|&&byte| byte != b'.').chain(name);
        if !first.is_ascii_alphabetic()
            || !plain.all(|&byte| parse::is_name_byte(byte))
            || section.contains(&b'\n')
        {
            return Err(error!("invalid key: {}", text.as_bstr()));
        }
        Ok(Self {
            section_as_typed: section,
            name,
        })
    }

    fn section(&self) -> Vec<u8> {
        fold_section(self.section_as_typed)
    }

    pub fn folded(&self) -> Vec<u8> {
        bytes![self.section(), ".", self.name.to_ascii_lowercase()]
    }
}

fn fold_section(section: &[u8]) -> Vec<u8> {
    let (name, subsection) = section.split_at(section.find_byte(b'.').unwrap_or(section.len()));
    bytes![name.to_ascii_lowercase(), subsection]
}

/// Every setting, weakest first. Keys are asked for in lower case.
#[derive(Default)]
pub struct Config {
    pub settings: Buffer<Setting>,
}

/// What `includeIf` can ask about.
pub struct Place<'a> {
    pub git_dir: &'a [u8],
    pub common_dir: &'a [u8],
}

impl Config {
    pub fn load(cx: &Context, place: Option<&Place>) -> Result<Self> {
        let mut config = Self::default();
        if cx.var("GIT_CONFIG_NOSYSTEM").is_none() {
            config.read(cx, &system_file(cx), Scope::System, place, 0)?;
        }
        let xdg = user_file(cx, "config").filter(|_| cx.var("GIT_CONFIG_GLOBAL").is_none());
        for file in xdg.into_iter().chain(global_file(cx)) {
            config.read(cx, &file, Scope::Global, place, 0)?;
        }
        if let Some(Place {
            git_dir,
            common_dir,
        }) = place
        {
            config.read(cx, &bytes![common_dir, "/config"], Scope::Local, place, 0)?;
            if config.flag("extensions.worktreeconfig")? == Some(true) {
                config.read(
                    cx,
                    &bytes![git_dir, "/config.worktree"],
                    Scope::Local,
                    place,
                    0,
                )?;
            }
        }
        config.read_environment(cx)?;
        Ok(config)
    }

    /// Whether the repository or the command names another file than the host's user does, whose file
    /// has `users_names`.
    pub fn replaces_users_file(&self, key: &str, users_names: &[PathBuf]) -> bool {
        let is_own = self
            .last(key.as_bytes())
            .is_some_and(|setting| matches!(setting.scope, Scope::Local | Scope::Command));
        let is_named = |name: &PathBuf| self.get(key) == Some(name.as_os_str().as_encoded_bytes());
        is_own && !users_names.iter().any(is_named)
    }

    /// One file, without what it includes.
    pub fn of_file(cx: &Context, file: &[u8], scope: Scope) -> Result<Self> {
        let mut config = Self::default();
        config.each_setting(cx, file, scope, |_, _| Ok(()))?;
        Ok(config)
    }

    /// Adds a setting for this process, as `git -c` does.
    pub fn export(cx: &Context, key: &[u8], value: &[u8]) -> Result<()> {
        let index = exported_count(cx)?;
        let mut environment = cx.environment();
        environment.set(format!("GIT_CONFIG_KEY_{index}").as_bytes(), key);
        environment.set(format!("GIT_CONFIG_VALUE_{index}").as_bytes(), value);
        environment.set(b"GIT_CONFIG_COUNT", (index + 1).to_string().as_bytes());
        cx.set_environment(environment);
        Ok(())
    }

    fn read_environment(&mut self, cx: &Context) -> Result<()> {
        // Real git hands its `-c` options down in this variable.
        let handed_down = cx.var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
        for word in crate::cli::split_words(&handed_down) {
            tick()?;
            let (key, value) = word.split_once_str("=").unwrap_or((&word, b"true"));
            self.add_from_command(key, value.to_vec())?;
        }
        for index in 0..exported_count(cx)? {
            tick()?;
            let var = |name: String| {
                cx.var(&name)
                    .ok_or_else(|| fatal!("missing config variable {name}"))
            };
            let (key, value) = (
                var(format!("GIT_CONFIG_KEY_{index}"))?,
                var(format!("GIT_CONFIG_VALUE_{index}"))?,
            );
            self.add_from_command(&key, value)?;
        }
        Ok(())
    }

    fn add_from_command(&mut self, key: &[u8], value: Vec<u8>) -> Result<()> {
        let size = key.len() + value.len();
        let setting = Setting {
            key: Key::parse(key)?.folded(),
            value: Some(value),
            scope: Scope::Command,
            file: Rc::default(),
        };
        self.settings.push_owning(size, setting)
    }

    fn read(
        &mut self,
        cx: &Context,
        file: &[u8],
        scope: Scope,
        place: Option<&Place>,
        depth: usize,
    ) -> Result<()> {
        if depth > MAX_INCLUDE_DEPTH {
            return Err(fatal!(
                "exceeded maximum include depth ({MAX_INCLUDE_DEPTH}) while including {}",
                file.as_bstr()
            ));
        }
        self.each_setting(cx, file, scope, |config, item| {
            let (Some(b"path"), Some(target)) = (item.name.as_deref(), &item.value) else {
                return Ok(());
            };
            let is_included = match (item.section.strip_prefix(b"includeif."), place) {
                (Some(condition), Some(place)) => holds(cx, condition, file, place)?,
                _ => *item.section == *b"include",
            };
            let target = paths::absolute(path::dir_name(file), &expand_home(cx, target));
            if is_included {
                config.read(cx, &target, scope, place, depth + 1)
            } else {
                Ok(())
            }
        })
    }

    fn each_setting(
        &mut self,
        cx: &Context,
        file: &[u8],
        scope: Scope,
        after: impl Fn(&mut Self, &parse::Item) -> Result<()>,
    ) -> Result<()> {
        let text = cx
            .read_file(file)
            .or_absent()
            .context(|| format!("unable to access '{}'", file.as_bstr()))?;
        let origin: Rc<[u8]> = file.into();
        for item in parse::parse(&text.unwrap_or_default(), file)?.iter() {
            let Some(name) = &item.name else { continue };
            tick_bytes(item.section.len())?;
            let setting = Setting {
                key: bytes![item.section, ".", name],
                value: item.value.clone(),
                scope,
                file: origin.clone(),
            };
            self.settings
                .push_owning(item.section.len() + item.span.len(), setting)?;
            after(self, item)?;
        }
        Ok(())
    }

    fn last(&self, key: &[u8]) -> Option<&Setting> {
        self.settings.iter().rfind(|setting| setting.key == key)
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.last(key.as_ref())
            .map(|setting| setting.value.as_deref().unwrap_or_default())
    }

    pub fn all(&self, key: impl AsRef<[u8]>) -> impl Iterator<Item = &[u8]> {
        self.settings
            .iter()
            .filter(move |setting| setting.key == key.as_ref())
            .filter_map(|setting| setting.value.as_deref())
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.last(key.as_bytes()).map(Setting::as_bool).transpose()
    }

    /// Whether the key is set to anything but false.
    pub fn is_on(&self, key: &str) -> bool {
        self.last(key.as_bytes())
            .is_some_and(|setting| setting.as_bool() != Ok(false))
    }
}

impl Setting {
    pub fn as_bool(&self) -> Result<bool> {
        let Some(value) = &self.value else {
            return Ok(true);
        };
        match &value.to_ascii_lowercase()[..] {
            b"true" | b"yes" | b"on" => Ok(true),
            b"false" | b"no" | b"off" | b"" => Ok(false),
            _ => number::<i64>(value)
                .map(|number| number != 0)
                .ok_or_else(|| {
                    fatal!(
                        "bad boolean config value '{}' for '{}'",
                        value.as_bstr(),
                        self.key.as_bstr()
                    )
                }),
        }
    }
}

fn exported_count(cx: &Context) -> Result<usize> {
    cx.var("GIT_CONFIG_COUNT")
        .filter(|text| !text.is_empty())
        .map_or(Ok(0), |text| count(&text))
}

/// Whether the condition of an `includeIf` in `file` is met.
fn holds(cx: &Context, condition: &[u8], file: &[u8], place: &Place) -> Result<bool> {
    let (kind, pattern) = condition.split_once_str(":").unwrap_or_default();
    let pattern = bytes![
        expand_home(cx, pattern),
        if pattern.ends_with(b"/") { "**" } else { "" }
    ];
    match kind {
        b"gitdir" | b"gitdir/i" => {
            let pattern = match &pattern[..] {
                [b'/', ..] => pattern,
                [b'.', b'/', rest @ ..] => path::join(path::dir_name(file), rest),
                _ => bytes!["**/", pattern],
            };
            Wildcard::new(&pattern, kind != b"gitdir")?.matches(place.git_dir)
        }
        b"onbranch" => {
            let head = cx.read_file(&bytes![place.git_dir, "/HEAD"])?;
            let branch = head.trim_ascii().strip_prefix(b"ref: refs/heads/");
            branch.map_or(Ok(false), |branch| {
                Wildcard::new(&pattern, false)?.matches(branch)
            })
        }
        _ => Ok(false),
    }
}

pub fn expand_home(cx: &Context, path: &[u8]) -> Vec<u8> {
    path.strip_prefix(b"~/")
        .zip(cx.var("HOME"))
        .map_or_else(|| path.to_vec(), |(rest, home)| bytes![home, "/", rest])
}

pub fn system_file(cx: &Context) -> Vec<u8> {
    cx.var("GIT_CONFIG_SYSTEM")
        .unwrap_or_else(|| b"/etc/gitconfig".to_vec())
}

pub fn global_file(cx: &Context) -> Option<Vec<u8>> {
    cx.var("GIT_CONFIG_GLOBAL")
        .or_else(|| Some(bytes![cx.var("HOME")?, "/.gitconfig"]))
}

/// A file in the user's `git` configuration folder.
pub fn user_file(cx: &Context, name: &str) -> Option<Vec<u8>> {
    let base = cx.var("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty());
    Some(bytes![
        base.or_else(|| Some(bytes![cx.var("HOME")?, "/.config"]))?,
        "/git/",
        name
    ])
}
