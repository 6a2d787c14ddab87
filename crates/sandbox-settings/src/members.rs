//! What pnpm's and Maven's manifests say about the members of a workspace.

use crate::syntax::{self, Value, decode, split_mark, xml};
use crate::{Format, Unreadable};

/// The globs under `packages` in a `pnpm-workspace.yaml`.
pub fn of_pnpm(bytes: &[u8]) -> Result<Vec<String>, Unreadable> {
    let entries = syntax::parse(Format::YarnrcYml, &decode(split_mark(bytes).1))?;
    let packages = entries.into_iter().find(|it| it.key.text == "packages");
    let Some(Value::List(items)) = packages.map(|entry| entry.value) else {
        return Ok(Vec::new());
    };
    let globs = items.into_iter().filter_map(|item| match item {
        Value::Scalar(glob) => Some(glob.text),
        _ => None,
    });
    Ok(globs.collect())
}

/// How a `pom.xml` is tied to others.
#[derive(Default)]
pub struct Pom {
    /// Its own `artifactId`.
    pub artifact: Option<String>,
    /// That of the project that it inherits from.
    pub parent: Option<String>,
    /// The paths of its modules, in any profile.
    pub modules: Vec<String>,
}

/// Reads a `pom.xml`.
pub fn of_maven(bytes: &[u8]) -> Result<Pom, Unreadable> {
    let project = xml::parse(&decode(split_mark(bytes).1))?;
    let mut modules = Vec::new();
    for holder in [vec![&project], project.all("profiles/profile")].concat() {
        for list in ["modules/module", "subprojects/subproject"] {
            modules.extend(holder.all(list).iter().map(|it| it.text.clone()));
        }
    }
    Ok(Pom {
        artifact: project.text_at("artifactId"),
        parent: project.text_at("parent/artifactId"),
        modules,
    })
}
