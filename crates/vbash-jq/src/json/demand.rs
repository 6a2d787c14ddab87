//! Which parts of a value a filter can see. The rest of the input is checked, and need not be built.

use std::rc::Rc;

use crate::{Text, tick};

/// All of a value is wanted if parts of it are that lie deeper than this, which keeps a demand small.
const MAX_DEPTH: usize = 6;

/// What is wanted of a value. A scalar always is, and so is whether a container is an array or an object. To build
/// more than that is never wrong. The default is all of it.
#[derive(Clone, Default)]
pub(crate) struct Demand(Option<Rc<Parts>>);

#[derive(Default)]
pub(super) struct Parts {
    /// What is wanted of every item, if it is an array.
    pub(super) items: Option<Demand>,
    /// What is wanted of every member, if it is an object. There are no `fields` then.
    pub(super) members: Option<Demand>,
    pub(super) fields: Vec<(Text, Demand)>,
    depth: usize,
}

impl Demand {
    pub(crate) const ALL: Self = Self(None);

    /// Nothing that is inside it.
    pub(crate) fn surface() -> Self {
        Self::of(Parts::default())
    }

    pub(crate) fn of_field(name: Text, demand: Self) -> Self {
        Self::of(Parts {
            fields: vec![(name, demand)],
            ..Parts::default()
        })
    }

    /// Every child: those of an array, and those of an object.
    pub(crate) fn of_children(items: Self, members: Option<Self>) -> Self {
        Self::of(Parts {
            items: Some(items),
            members,
            ..Parts::default()
        })
    }

    fn of(mut parts: Parts) -> Self {
        let fields = parts.fields.iter().map(|(_, demand)| demand);
        let children = fields.chain(&parts.items).chain(&parts.members);
        let depths = children.filter_map(Self::parts).map(|child| child.depth);
        parts.depth = 1 + depths.max().unwrap_or(0);
        Self((parts.depth <= MAX_DEPTH).then(|| Rc::new(parts)))
    }

    /// Its parts, unless it is for the whole value.
    #[inline]
    pub(super) fn parts(&self) -> Option<&Parts> {
        self.0.as_deref()
    }

    /// What it wants of an array's items.
    pub(crate) fn item(&self) -> Self {
        match self.parts() {
            Some(parts) => parts.items.clone().unwrap_or_else(Self::surface),
            None => Self::ALL,
        }
    }

    /// What it wants of an object's member.
    pub(crate) fn member(&self, name: &[u8]) -> Self {
        match self.parts() {
            Some(parts) => parts
                .member(name, name.len())
                .cloned()
                .unwrap_or_else(Self::surface),
            None => Self::ALL,
        }
    }

    /// What either wants.
    pub(crate) fn and(&self, other: &Self) -> Self {
        tick();
        let Some((left, right)) = self.parts().zip(other.parts()) else {
            return Self::ALL;
        };
        if right.is_surface() {
            return self.clone();
        }
        if left.is_surface() {
            return other.clone();
        }
        let mut parts = Parts {
            items: either(&left.items, &right.items),
            members: either(&left.members, &right.members),
            ..Parts::default()
        };
        for (name, demand) in left.fields.iter().chain(&right.fields) {
            tick();
            let field = parts.fields.iter_mut().find(|(known, _)| known == name);
            match parts.members.as_mut().or(field.map(|(_, known)| known)) {
                Some(known) => *known = known.and(demand),
                None => parts.fields.push((name.clone(), demand.clone())),
            }
        }
        Self::of(parts)
    }
}

impl Parts {
    #[inline]
    pub(super) fn is_surface(&self) -> bool {
        self.items.is_none() && self.members.is_none() && self.fields.is_empty()
    }

    /// What is wanted of the member whose name is the first `len` of some bytes.
    #[inline(always)]
    pub(super) fn member(&self, bytes: &[u8], len: usize) -> Option<&Demand> {
        for (name, demand) in &self.fields {
            if name.is_prefix_of(bytes, len) {
                return Some(demand);
            }
        }
        self.members.as_ref()
    }
}

fn either(left: &Option<Demand>, right: &Option<Demand>) -> Option<Demand> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left.and(right)),
        _ => left.clone().or_else(|| right.clone()),
    }
}
