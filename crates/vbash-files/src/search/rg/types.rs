//! File types, such as `rust`: names for sets of globs.

use ignore::types::{Types, TypesBuilder};
use vbash_toolkit::framework::prelude::*;

use super::options::TypeChange;
use crate::search::ignores::compile_globs;

/// About what the built-in definitions take, with all of them compiled.
const DEFINITIONS_SIZE: usize = 512 << 10;

fn build(changes: &[(TypeChange, String)]) -> Result<(Types, Lease)> {
    let (kinds, arguments): (Vec<TypeChange>, _) = changes.iter().cloned().unzip();
    let definitions = Lease::new(DEFINITIONS_SIZE)?;
    let (types, mut lease) = compile_globs(arguments, move |arguments| {
        let mut builder = TypesBuilder::new();
        builder.add_defaults();
        for (kind, argument) in kinds.iter().zip(&arguments) {
            match kind {
                TypeChange::Add => builder.add_def(argument)?,
                TypeChange::Clear => _ = builder.clear(argument),
                TypeChange::Select => _ = builder.select(argument),
                TypeChange::Negate => _ = builder.negate(argument),
            }
        }
        builder.build()
    })?;
    lease.merge(definitions);
    Ok((types, lease))
}

pub(super) fn matcher(changes: &[(TypeChange, String)]) -> Result<Option<(Types, Lease)>> {
    (!changes.is_empty()).then(|| build(changes)).transpose()
}

pub(super) fn list(cx: &Context, changes: &[(TypeChange, String)]) -> Result<()> {
    let (types, _lease) = build(changes)?;
    types
        .definitions()
        .iter()
        .try_for_each(|kind| writeln!(cx.out, "{}: {}", kind.name(), kind.globs().join(", ")))
}
