//! `import` and `include`.

use bstr::ByteSlice;
use vbash_kernel::{Error, Process, Result, ResultExt, tick};

use super::scope::{Entry, Meaning, Scope};
use super::{Linkage, Lowerer};
use crate::syntax::{self, Import, Module, Source, Storage};
use crate::{Text, Value, json};

/// The path of each module that has been met, and its names once it is lowered.
pub(super) type Loaded<'a> = Vec<(Vec<u8>, Option<Scope<'a>>)>;

impl Linkage {
    pub(crate) fn search_list(&self) -> Vec<&[u8]> {
        if self.library_paths.is_empty() {
            return vec![b"~/.jq", b"$ORIGIN/../lib/jq", b"$ORIGIN/../lib"];
        }
        self.library_paths.iter().map(Vec::as_slice).collect()
    }

    /// The file of a module, which is looked for in the folders of `search`, and then in the search list.
    fn find(
        &self,
        process: &Process,
        name: &Text,
        suffix: &str,
        search: &[Vec<u8>],
    ) -> Result<Vec<u8>> {
        let parts: Vec<_> = name.split_str("/").take(4096).collect();
        if parts.contains(&&b".."[..]) {
            return Err(Error::new(format_args!(
                "Relative paths to modules may not traverse to parent directories ({name})"
            )));
        }
        if parts.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::new(format_args!(
                "module names must not have equal consecutive components: {name}"
            )));
        }
        let home = process
            .environment()
            .get("HOME")
            .unwrap_or_default()
            .to_vec();
        for folder in search.iter().map(Vec::as_slice).chain(self.search_list()) {
            let folder = match (folder.strip_prefix(b"~/"), folder.strip_prefix(b"$ORIGIN/")) {
                (Some(rest), _) => [&home, rest].join(&b'/'),
                (_, Some(rest)) => [b"/usr/bin", rest].join(&b'/'),
                _ => folder.to_vec(),
            };
            for inner in [
                &b""[..],
                b"/jq/main",
                &[b"/", parts[parts.len() - 1]].concat(),
            ] {
                let path = [&folder, &b"/"[..], name, inner, suffix.as_bytes()].concat();
                if process.stat(&path).optional()?.is_some() {
                    return process.canonicalize(&path);
                }
            }
        }
        Err(Error::new(format_args!("module not found: {name}\n")))
    }
}

fn field(metadata: &Value, name: &str) -> Value {
    metadata.get(&name.into()).unwrap_or_default()
}

/// The folders that an import names for itself. Relative ones start from `origin`.
fn own_search(import: &Import, origin: &[u8]) -> Vec<Vec<u8>> {
    let search = field(&import.metadata, "search");
    if matches!(search, Value::Null) {
        return vec![b".".to_vec()];
    }
    let folders = search
        .as_array()
        .unwrap_or(std::slice::from_ref(&search))
        .iter()
        .filter_map(Value::as_text);
    let is_anchored = |folder: &[u8]| matches!(folder, [b'/' | b'~' | b'$', ..]);
    folders
        .map(|folder| {
            if is_anchored(folder) {
                folder.to_vec()
            } else {
                [origin, folder].join(&b'/')
            }
        })
        .collect()
}

fn read_module<'a>(
    process: &Process,
    path: &[u8],
    storage: &'a Storage<'a>,
) -> Result<(Source<'a>, Module<'a>)> {
    let text = Text::lossy(&process.read_file(path).context(|| path.as_bstr())?);
    let source = Source {
        name: storage.text(&path.to_str_lossy()),
        text: storage.text(&text.to_str_lossy()),
    };
    let module = syntax::parse(source, storage)?;
    if module.body.is_some() {
        return Err(Error::new(
            "library should only have function definitions, not a main expression",
        ));
    }
    Ok((source, module))
}

impl<'a> Lowerer<'a> {
    /// Brings a module's imports and definitions into sight.
    pub(super) fn module(&mut self, module: &Module<'a>, origin: &[u8]) -> Result<()> {
        module
            .imports
            .iter()
            .try_for_each(|import| self.import(import, origin))?;
        module
            .definitions
            .iter()
            .try_for_each(|definition| self.define_at_top(definition))
    }

    /// The definitions in `~/.jq`, if that is a file, are in sight in every filter.
    pub(super) fn include_home_file(&mut self) -> Result<()> {
        let Some(path) = self
            .process
            .environment()
            .get("HOME")
            .map(|home| [home, b"/.jq"].concat())
        else {
            return Ok(());
        };
        if self
            .process
            .stat(&path)
            .optional()?
            .is_some_and(|found| found.is_file())
        {
            let names = self.load(path)?.entries;
            self.scope.entries.extend(names);
        }
        Ok(())
    }

    fn import(&mut self, import: &Import<'a>, origin: &[u8]) -> Result<()> {
        tick()?;
        let variable = import.alias.filter(|alias| alias.starts_with('$'));
        let suffix = if variable.is_some() { ".json" } else { ".jq" };
        let path = match self.linkage.find(
            self.process,
            &import.path,
            suffix,
            &own_search(import, origin),
        ) {
            Err(Error::Failure(_)) if field(&import.metadata, "optional").is_truthy() => {
                return Ok(());
            }
            found => found?,
        };
        if let Some(variable) = variable {
            let content = self.process.read_file(&path).context(|| path.as_bstr())?;
            let data: Value = if field(&import.metadata, "raw").is_truthy() {
                Text::lossy(&content).into()
            } else {
                json::Parser::parse_all(&content)
                    .map_err(Error::new)
                    .context(|| path.as_bstr())?
                    .into()
            };
            let names = [
                variable,
                self.storage
                    .text(&format!("{variable}::{}", &variable[1..])),
            ];
            self.scope.entries.extend(names.map(|name| Entry {
                name,
                meaning: Meaning::Data(data.clone()),
            }));
            return Ok(());
        }
        for Entry { name, meaning } in self.load(path)?.entries {
            self.storage
                .lease
                .borrow_mut()
                .grow(size_of::<Entry>() * 4)?;
            let name = import
                .alias
                .map_or(name, |alias| self.storage.text(&format!("{alias}::{name}")));
            self.scope.entries.push(Entry { name, meaning });
        }
        Ok(())
    }

    /// The names that the module at `path` defines.
    fn load(&mut self, path: Vec<u8>) -> Result<Scope<'a>> {
        if let Some((_, scope)) = self.modules.iter().find(|(known, _)| *known == path) {
            return scope
                .clone()
                .ok_or_else(|| Error::new(format_args!("circular import of {}", path.as_bstr())));
        }
        let position = self.modules.len();
        self.modules.push((path.clone(), None));
        let (source, module) = read_module(self.process, &path, self.storage)?;
        let folder = path
            .rsplit_once_str("/")
            .map_or(&b"."[..], |(folder, _)| folder);
        let mut scope = self.apart(source, |lowerer| lowerer.module(&module, folder))?;
        scope
            .entries
            .drain(..scope.entries.len() - module.definitions.len());
        self.modules[position].1 = Some(scope.clone());
        Ok(scope)
    }
}

/// What `modulemeta` gives.
pub(crate) fn module_metadata(name: &Text, linkage: &Linkage, process: &Process) -> Result<Value> {
    let storage = Storage::default();
    let path = linkage
        .find(process, name, ".jq", &[])
        .map_err(|error| match error {
            Error::Failure(failure) => Error::new(failure.message.trim_end()),
            other => other,
        })?;
    let (_, module) = read_module(process, &path, &storage)?;
    let extended = |metadata: &Value, entries: Vec<(&str, Value)>| {
        (metadata.clone() + entries.into_iter().collect()).unwrap_or_default()
    };
    let dependency = |import: &Import| {
        let alias = import
            .alias
            .map(|alias| ("as", alias.trim_start_matches('$').into()));
        let is_data = import.alias.is_some_and(|alias| alias.starts_with('$'));
        let entries = alias.into_iter().chain([
            ("is_data", is_data.into()),
            ("relpath", import.path.clone().into()),
        ]);
        extended(&import.metadata, entries.collect())
    };
    let signatures = module
        .definitions
        .iter()
        .map(|it| Value::from(format!("{}/{}", it.name, it.parameters.len())));
    let lists = vec![
        ("deps", module.imports.iter().map(dependency).collect()),
        ("defs", signatures.collect()),
    ];
    Ok(extended(&module.metadata, lists))
}
