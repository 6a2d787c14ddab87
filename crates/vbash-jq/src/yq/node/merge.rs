//! The key `<<`, which brings the entries of other mappings in.

use vbash_kernel::{Error, Result};

use super::{Kind, MERGE, Node, Nodes, list};
use crate::formats::descend;

impl<'a> Node<'a> {
    /// A mapping's values with those that `<<` brings in. Its own keys win, and then the earlier of several mappings.
    pub(in crate::yq) fn merged_children(self) -> Result<Nodes<'a>> {
        self.children_and_inherited(&mut Nodes::new(), 0)
    }

    /// A mapping that is among `merged` has nothing to add a second time.
    fn children_and_inherited(self, merged: &mut Nodes<'a>, depth: usize) -> Result<Nodes<'a>> {
        let mut values = Nodes::new();
        let mut merged_names = crate::Object::default();
        for value in self.children() {
            if !value.key.get().is_some_and(|key| key.is(MERGE)) {
                values.push(value)?;
                continue;
            }
            let sources = match value.resolved().kind() {
                Kind::Sequence => list(value.resolved().children()),
                _ => list([value]),
            };
            for source in sources.iter().map(|source| source.resolved()) {
                if source.kind() != Kind::Mapping {
                    let tag = source.tag();
                    return Err(Error::new(format_args!(
                        "<< can only merge maps, and not {tag}"
                    )));
                }
                crate::tick_bytes(size_of_val(&merged[..]));
                if merged.contains(&source) {
                    continue;
                }
                merged.push(source)?;
                for &inherited in source
                    .children_and_inherited(merged, descend(depth)?)?
                    .iter()
                {
                    let name = inherited.key.get().map(Self::text).unwrap_or_default();
                    if self.field(&name).is_none() && merged_names.get(&name).is_none() {
                        merged_names.insert(name, true.into());
                        values.push(inherited)?;
                    }
                }
            }
        }
        Ok(values)
    }
}
