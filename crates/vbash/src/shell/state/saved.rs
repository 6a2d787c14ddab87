//! The shell's part of a snapshot. The order of fields and variants is part of the stored format. Options, traps and
//! attributes travel by name, and functions as text, so that the interpreter's own types may change.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use vbash_kernel::{Error, Result, Timestamp, tick};

use super::{Condition, Definition, Flag, Records, State, startup::parse_function};
use crate::shell::variables::{Attributes, Reach, SavedVariable, Value};
use crate::shell::{Words, builtin_names};
use crate::syntax::print;
use crate::text::{self, Name, NameMap, Text};

type Pairs = Vec<(ByteBuf, ByteBuf)>;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedShell {
    /// The environment of a shell that has not run yet.
    inherited: Option<Pairs>,
    variables: Vec<SavedVariable>,
    functions: Vec<SavedFunction>,
    aliases: Pairs,
    set_options: Vec<String>,
    shopt_options: Vec<String>,
    traps: Pairs,
    status: u8,
    random: Option<(u32, u32)>,
    directory: ByteBuf,
    directory_stack: Vec<ByteBuf>,
    hashed: Vec<(ByteBuf, ByteBuf, u32)>,
    hashed_path: ByteBuf,
    disabled_builtins: Vec<String>,
    limits: Vec<(u8, [u64; 2])>,
    started: i64,
    option_offset: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedFunction {
    text: ByteBuf,
    source: ByteBuf,
    is_exported: bool,
    is_readonly: bool,
    is_traced: bool,
}

fn pairs<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Pairs {
    pairs
        .map(|(name, value)| (ByteBuf::from(name), ByteBuf::from(value)))
        .collect()
}

impl State {
    pub(crate) fn save(&self) -> Result<SavedShell> {
        let records = &*self.records;
        let options = |of_set| {
            let on = Flag::named(of_set)
                .into_iter()
                .filter(|&(_, flag)| self.options.is_on(flag));
            on.map(|(name, _)| name.to_owned()).collect()
        };
        let bytes = |text: &[u8]| ByteBuf::from(text);
        let hashed = records.hashed.sorted().into_iter();
        Ok(SavedShell {
            inherited: self
                .inherited
                .as_ref()
                .map(|environment| pairs(environment.iter())),
            variables: self.variables.save()?,
            functions: self
                .functions
                .sorted()
                .into_iter()
                .map(|(_, found)| found.save())
                .collect::<Result<_>>()?,
            aliases: pairs(
                self.aliases
                    .sorted()
                    .into_iter()
                    .map(|(name, value)| (&**name, &**value)),
            ),
            set_options: options(true),
            shopt_options: options(false),
            traps: self
                .traps
                .iter()
                .map(|trap| (ByteBuf::from(trap.condition.name()), bytes(&trap.action)))
                .collect(),
            status: self.status,
            random: self.random,
            directory: bytes(&records.directory),
            directory_stack: records
                .directory_stack
                .iter()
                .map(|path| bytes(path))
                .collect(),
            hashed: hashed
                .map(|(name, (path, hits))| (bytes(name), bytes(path), *hits))
                .collect(),
            hashed_path: bytes(&records.hashed_path),
            disabled_builtins: records
                .disabled_builtins
                .iter()
                .map(|&name| name.to_owned())
                .collect(),
            limits: records.limits.clone(),
            started: records.started.as_second(),
            option_offset: records.option_offset as u32,
        })
    }

    /// It must run in a process, since it charges what it builds.
    pub(crate) fn restore(saved: &SavedShell) -> Result<Self> {
        let mut state = Self::new(Default::default());
        let inherited = saved.inherited.as_ref();
        state.inherited = inherited.map(|pairs| {
            pairs
                .iter()
                .map(|(name, value)| (&name[..], &value[..]))
                .collect()
        });
        state.variables.restore(&saved.variables)?;
        for function in &saved.functions {
            let definition = function.restore()?;
            text::unshare(&mut state.functions)?
                .insert(&definition.function.name.clone(), definition)?;
        }
        for (name, value) in &saved.aliases {
            text::unshare(&mut state.aliases)?.insert(&Name::new(name)?, Text::new(value)?)?;
        }
        // Twice, because turning one option on can change others.
        for (of_set, on) in [(true, &saved.set_options), (false, &saved.shopt_options)].repeat(2) {
            for (name, flag) in Flag::named(of_set) {
                let is_on = on.iter().any(|saved| saved == name);
                if is_on != state.options.is_on(flag) {
                    state.options.set(flag, is_on);
                }
            }
        }
        for (condition, action) in &saved.traps {
            let condition = Condition::parse(condition)
                .ok_or_else(|| Error::new("it holds an unknown trap"))?;
            state.traps.set(condition, Text::new(action)?);
        }
        (state.status, state.random) = (saved.status, saved.random);
        state.records = Arc::new(saved.records()?);
        Ok(state)
    }

    /// Sets a variable for the embedder, whatever it was before. It must run in a process.
    pub(crate) fn export_variable(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        if let Some(environment) = &mut self.inherited {
            environment.set(name, value);
            return Ok(());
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

impl SavedShell {
    fn records(&self) -> Result<Records> {
        let mut directory_stack = Words::default();
        self.directory_stack
            .iter()
            .try_for_each(|path| directory_stack.push(Text::new(path)?))?;
        let mut hashed = NameMap::default();
        for (name, path, hits) in &self.hashed {
            hashed.insert(&Name::new(name)?, (Text::new(path)?, *hits))?;
        }
        Ok(Records {
            directory: Text::new(&self.directory)?,
            directory_stack: Arc::new(directory_stack),
            hashed: Arc::new(hashed),
            hashed_path: Text::new(&self.hashed_path)?,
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
    fn save(&self) -> Result<SavedFunction> {
        let Self {
            is_exported,
            is_readonly,
            is_traced,
            ..
        } = *self;
        // With the keyword, even a reserved word can be the name.
        let text = ByteBuf::from([b"function ", &*print::function(&self.function)?].concat());
        Ok(SavedFunction {
            text,
            source: ByteBuf::from(&*self.source),
            is_exported,
            is_readonly,
            is_traced,
        })
    }
}

impl SavedFunction {
    fn restore(&self) -> Result<Definition> {
        tick()?;
        let Self {
            is_exported,
            is_readonly,
            is_traced,
            ..
        } = *self;
        let function = parse_function(Text::new(&self.text)?)?;
        let function =
            function.ok_or_else(|| Error::new("it holds a function that does not parse"))?;
        Ok(Definition {
            function,
            source: Text::new(&self.source)?,
            is_exported,
            is_readonly,
            is_traced,
        })
    }
}
