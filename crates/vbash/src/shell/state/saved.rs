//! The shell's part of a snapshot. The order of fields and variants is part of the stored format. Options, traps and
//! attributes travel by name, and functions as text, so that the interpreter's own types may change.

use std::sync::Arc;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
use vbash_kernel::{Error, Result, Timestamp, tick};

use super::{Condition, Definition, Flag, Records, State, startup::parse_function};
use crate::shell::variables::{Attributes, Reach, SavedVariable, Value};
use crate::shell::{Words, builtin_names};
use crate::syntax::print;
use crate::syntax::tree::Function;
use crate::text::{self, Name, NameMap, SavedText, SharedTexts, StoredText, Text};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedShell<'a> {
    /// The long strings, each once however often it is used.
    #[serde(borrow)]
    shared: Vec<&'a Bytes>,
    /// What each function was charged. As it is printed it may have more words than as it was written.
    function_bytes: Vec<u64>,
    parts: SavedParts<SavedText<'a>>,
}

/// The shell in version 1 of the format.
#[derive(Deserialize)]
pub(crate) struct SavedShellV1<'a>(#[serde(borrow)] SavedParts<&'a Bytes>);

/// `S` is how a string is stored.
#[derive(Serialize, Deserialize)]
struct SavedParts<S> {
    /// The environment of a shell that has not run yet.
    inherited: Option<Vec<(ByteBuf, ByteBuf)>>,
    variables: Vec<SavedVariable<S>>,
    functions: Vec<SavedFunction<S>>,
    aliases: Vec<(S, S)>,
    set_options: Vec<String>,
    shopt_options: Vec<String>,
    traps: Vec<(ByteBuf, S)>,
    status: u8,
    random: Option<(u32, u32)>,
    directory: S,
    directory_stack: Vec<S>,
    hashed: Vec<(S, S, u32)>,
    hashed_path: S,
    disabled_builtins: Vec<String>,
    limits: Vec<(u8, [u64; 2])>,
    started: i64,
    option_offset: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedFunction<S> {
    text: ByteBuf,
    source: S,
    is_exported: bool,
    is_readonly: bool,
    is_traced: bool,
}

impl State {
    pub(crate) fn save(&self) -> Result<SavedShell<'_>> {
        let records = &*self.records;
        let options = |of_set| {
            let on = Flag::named(of_set)
                .into_iter()
                .filter(|&(_, flag)| self.options.is_on(flag));
            on.map(|(name, _)| name.to_owned()).collect()
        };
        let inherited = self.inherited.as_ref().map(|environment| {
            let pairs = environment.iter();
            pairs
                .map(|(name, value)| (ByteBuf::from(name), ByteBuf::from(value)))
                .collect()
        });

        let mut texts = SharedTexts::default();
        let mut functions = Vec::new();
        let mut function_bytes = Vec::new();
        for (_, definition) in self.functions.sorted() {
            functions.push(definition.save(&mut texts)?);
            function_bytes.push(definition.function.bytes as u64);
        }
        let aliases = self.aliases.sorted().into_iter();
        let hashed = records.hashed.sorted().into_iter();
        let parts = SavedParts {
            inherited,
            variables: self.variables.save(&mut texts)?,
            functions,
            aliases: aliases
                .map(|(name, value)| (texts.save(name.text()), texts.save(value)))
                .collect(),
            set_options: options(true),
            shopt_options: options(false),
            traps: self
                .traps
                .iter()
                .map(|trap| {
                    (
                        ByteBuf::from(trap.condition.name()),
                        texts.save(&trap.action),
                    )
                })
                .collect(),
            status: self.status,
            random: self.random,
            directory: texts.save(&records.directory),
            directory_stack: records
                .directory_stack
                .iter()
                .map(|path| texts.save(path))
                .collect(),
            hashed: hashed
                .map(|(name, (path, hits))| (texts.save(name.text()), texts.save(path), *hits))
                .collect(),
            hashed_path: texts.save(&records.hashed_path),
            disabled_builtins: records
                .disabled_builtins
                .iter()
                .map(|&name| name.to_owned())
                .collect(),
            limits: records.limits.clone(),
            started: records.started.as_second(),
            option_offset: records.option_offset as u32,
        };
        Ok(SavedShell {
            shared: texts.into_list(),
            function_bytes,
            parts,
        })
    }

    /// Sets a variable for the embedder, whatever it was before. It must run in a process.
    pub(crate) fn export_variable(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        if let Some(environment) = &mut self.inherited {
            environment.set(name, value);
            return Ok(());
        }
        if name == b"SHELLOPTS" {
            self.initial_options.import(name, value);
        }
        let variable = self.variables.entry(&Name::new(name)?, Reach::Global)?;
        (variable.value, variable.attributes) =
            (Value::Text(Text::new(value)?), Attributes::EXPORTED);
        variable
            .attributes
            .set(Attributes::FOREIGN, !text::is_identifier(name));
        self.variables.forget_exports();
        Ok(())
    }
}

impl SavedShell<'_> {
    /// It must run in a process, since it charges what it builds.
    pub(crate) fn restore(&self) -> Result<State> {
        let mut shared = Words::with_capacity(self.shared.len())?;
        for bytes in &self.shared {
            shared.push(Text::new(bytes)?)?;
        }
        self.parts.restore(&shared, &self.function_bytes)
    }
}

impl SavedShellV1<'_> {
    /// It must run in a process, since it charges what it builds.
    pub(crate) fn restore(&self) -> Result<State> {
        self.0.restore(&[], &[])
    }
}

impl<S: StoredText> SavedParts<S> {
    fn restore(&self, shared: &[Text], function_bytes: &[u64]) -> Result<State> {
        let mut state = State::new(Default::default());
        state.inherited = self.inherited.as_ref().map(|pairs| {
            pairs
                .iter()
                .map(|(name, value)| (&name[..], &value[..]))
                .collect()
        });
        state.variables.restore(&self.variables, shared)?;
        for (position, function) in self.functions.iter().enumerate() {
            let definition = function.restore(shared, function_bytes.get(position).copied())?;
            let name = definition.function.name.clone();
            text::unshare(&mut state.functions)?.insert(&name, definition)?;
        }
        for (name, value) in &self.aliases {
            let name = Name::from(name.restore(shared)?);
            text::unshare(&mut state.aliases)?.insert(&name, value.restore(shared)?)?;
        }
        // Twice, because turning one option on can change others.
        for (of_set, on) in [(true, &self.set_options), (false, &self.shopt_options)].repeat(2) {
            for (name, flag) in Flag::named(of_set) {
                let is_on = on.iter().any(|saved| saved == name);
                if is_on != state.options.is_on(flag) {
                    state.options.set(flag, is_on);
                }
            }
        }
        for (condition, action) in &self.traps {
            let condition = Condition::parse(condition)
                .ok_or_else(|| Error::new("it holds an unknown trap"))?;
            state.traps.set(condition, action.restore(shared)?);
        }
        state.status = self.status;
        state.random = self.random;
        state.records = Arc::new(self.records(shared)?);
        Ok(state)
    }

    fn records(&self, shared: &[Text]) -> Result<Records> {
        let mut directory_stack = Words::with_capacity(self.directory_stack.len())?;
        for path in &self.directory_stack {
            directory_stack.push(path.restore(shared)?)?;
        }
        let mut hashed = NameMap::default();
        for (name, path, hits) in &self.hashed {
            let name = Name::from(name.restore(shared)?);
            hashed.insert(&name, (path.restore(shared)?, *hits))?;
        }
        Ok(Records {
            directory: self.directory.restore(shared)?,
            directory_stack: text::Shared::new(directory_stack),
            hashed: text::Shared::new(hashed),
            hashed_path: self.hashed_path.restore(shared)?,
            disabled_builtins: builtin_names()
                .filter(|name| self.disabled_builtins.iter().any(|off| off == name))
                .collect(),
            limits: self.limits.iter().take(u8::MAX.into()).copied().collect(),
            started: Timestamp::from_second(self.started)
                .map_err(|_| Error::new("it holds an impossible time"))?,
            option_offset: self.option_offset as usize,
        })
    }
}

impl Definition {
    fn save<'a>(&'a self, texts: &mut SharedTexts<'a>) -> Result<SavedFunction<SavedText<'a>>> {
        Ok(SavedFunction {
            text: ByteBuf::from(&*print::saved_function(&self.function)?),
            source: texts.save(&self.source),
            is_exported: self.is_exported,
            is_readonly: self.is_readonly,
            is_traced: self.is_traced,
        })
    }
}

impl<S: StoredText> SavedFunction<S> {
    fn restore(&self, shared: &[Text], bytes: Option<u64>) -> Result<Definition> {
        tick()?;
        let mut function = match parse_function(Text::new(&self.text)?)? {
            Some(function) => function,
            None => stand_in_for(&self.text)?,
        };
        if let Some(bytes) = bytes.and_then(|bytes| usize::try_from(bytes).ok())
            && let Some(function) = Arc::get_mut(&mut function)
        {
            function.bytes = function.bytes.min(bytes);
        }
        Ok(Definition {
            function,
            source: self.source.restore(shared)?,
            is_exported: self.is_exported,
            is_readonly: self.is_readonly,
            is_traced: self.is_traced,
            _nested_charge: None,
        })
    }
}

/// A function that fails with a message, and holds the `text` that does not parse. That may have relied on an
/// alias or an option, and must not keep all the rest from being restored.
fn stand_in_for(text: &[u8]) -> Result<Arc<Function>> {
    let name = text.split_str(" ").nth(1).unwrap_or_default();
    let quoted = Text::join(text.split_str("'"), br"'\''")?;
    let definition = Text::concat(&[
        b"function ",
        name,
        b" () { builtin : '",
        &quoted,
        b"'; builtin echo \"bash: $FUNCNAME: the saved function does not parse; define it again\" >&2",
        b"; builtin return 2; }",
    ])?;
    parse_function(definition)?.ok_or_else(|| Error::new("it holds a function that does not parse"))
}
