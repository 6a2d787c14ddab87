//! Which folders each tool takes as the members of a workspace.

use std::path::Path;

use sandbox_settings::members;

use super::globs::{matches, matches_in_javascript, without_dots};
use super::markers::Markers;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    /// Yarn and bun read the same list.
    Npm,
    Pnpm,
    Cargo,
    Uv,
    Go,
    Maven,
    Gradle,
}

/// A workspace, as its root's manifest declares it.
pub(super) struct Workspace {
    tool: Tool,
    /// `None` if the manifest does not parse. The tool should then see it, and say so.
    lists: Option<Lists>,
}

/// Paths or globs, from the workspace's root.
#[derive(Default)]
struct Lists {
    members: Vec<String>,
    excluded: Vec<String>,
    /// The name by which Maven's projects inherit from it.
    artifact: Option<String>,
}

/// Whether a workspace at `outer` has one of the `inner` folders as a member. The nearest of those
/// comes first. If one is a `repository`, the member must lie in that, and be listed.
pub(super) fn takes_in(outer: &Markers, inner: &[Markers], repository: Option<usize>) -> bool {
    let count = repository.map_or(inner.len(), |index| index + 1);
    for (index, member) in inner.iter().enumerate().take(count) {
        let path = member.folder.strip_prefix(outer.folder);
        let path = path.unwrap_or(member.folder);
        for workspace in outer.workspaces() {
            let tool = workspace.tool;
            if !tool.manifests().iter().any(|name| member.has(name)) {
                continue;
            }
            let has_nearer_root = || inner[index..].iter().any(|it| tool.has_root_in(it));
            let is_member = if workspace.lists(path) {
                tool.nests() || !has_nearer_root()
            } else {
                repository.is_none() && workspace.implies(path, member) && !has_nearer_root()
            };
            if is_member {
                return true;
            }
        }
    }
    false
}

impl Tool {
    /// A member has one of these.
    fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["package.json"],
            Self::Pnpm => &["package.json", "package.json5", "package.yaml"],
            Self::Cargo => &["Cargo.toml"],
            Self::Uv => &["pyproject.toml"],
            Self::Go => &["go.mod"],
            Self::Maven => &["pom.xml"],
            Self::Gradle => &[
                "build.gradle",
                "build.gradle.kts",
                "settings.gradle",
                "settings.gradle.kts",
            ],
        }
    }

    /// Whether a workspace can be a member of another.
    fn nests(self) -> bool {
        matches!(self, Self::Npm | Self::Maven | Self::Gradle)
    }

    fn has_root_in(self, markers: &Markers) -> bool {
        // Every pom can be a parent, and have one.
        self != Self::Maven && markers.workspaces().iter().any(|it| it.tool == self)
    }
}

impl Workspace {
    /// Whether it names the folder at `path`.
    fn lists(&self, path: &Path) -> bool {
        let Some(Lists {
            members, excluded, ..
        }) = &self.lists
        else {
            return false;
        };
        match self.tool {
            // The last glob that matches decides.
            Tool::Npm => {
                let mut globs = members.iter().rev();
                let last = globs.find(|it| matches_in_javascript(it.trim_start_matches('!'), path));
                last.is_some_and(|glob| !glob.starts_with('!'))
            }
            Tool::Pnpm => {
                let mut negated = members.iter().filter_map(|glob| glob.strip_prefix('!'));
                members.iter().any(|glob| matches_in_javascript(glob, path))
                    && !negated.any(|glob| matches(glob, path))
            }
            Tool::Cargo => {
                members.iter().any(|glob| matches(glob, path)) && !self.cargo_excludes(path)
            }
            Tool::Uv => {
                members.iter().any(|glob| matches(glob, path))
                    && !excluded.iter().any(|glob| matches(glob, path))
            }
            Tool::Go | Tool::Maven | Tool::Gradle => {
                members.iter().any(|it| without_dots(it.as_ref()) == path)
            }
        }
    }

    /// Whether the tool looks here from `member`, though it is not listed.
    fn implies(&self, path: &Path, member: &Markers) -> bool {
        let Some(lists) = &self.lists else {
            return true;
        };
        match self.tool {
            // A member's path dependencies are members too.
            Tool::Cargo => !self.cargo_excludes(path),
            Tool::Maven => {
                let text = member.text("pom.xml").unwrap_or_default();
                let parent = members::of_maven(text.as_bytes()).map(|pom| pom.parent);
                parent.is_ok_and(|parent| parent.is_some() && parent == lists.artifact)
            }
            // Its settings are a program, which can include any folder.
            Tool::Gradle => true,
            Tool::Npm | Tool::Pnpm | Tool::Uv | Tool::Go => false,
        }
    }

    /// Cargo takes no globs here, and a member that is spelled out wins.
    fn cargo_excludes(&self, path: &Path) -> bool {
        let lies_in = |list: &[String]| {
            let mut folders = list.iter().map(|folder| without_dots(folder.as_ref()));
            folders.any(|folder| folder != Path::new("") && path.starts_with(folder))
        };
        let mut lists = self.lists.iter();
        lists.any(|lists| lies_in(&lists.excluded) && !lies_in(&lists.members))
    }

    /// It differs whenever the members could. It is stored, so its form must stay.
    pub(super) fn fingerprint(&self) -> String {
        let manifest = self.tool.manifests().join(",");
        let Some(lists) = &self.lists else {
            return format!("{manifest}\n");
        };
        let members = lists.members.join("\0");
        let excluded = lists.excluded.join("\0");
        format!("{manifest}\n{members}\n{excluded}\n")
    }
}

/// A manifest, the word without which it declares no workspace, and how to read it.
type Declaration = (Tool, &'static str, &'static str, fn(&str) -> Reading);

/// It is an error if the manifest does not parse, and `None` if it declares no workspace.
type Reading = Result<Option<Lists>, Box<dyn std::error::Error>>;

const DECLARATIONS: &[Declaration] = &[
    (Tool::Npm, "package.json", "workspaces", read_npm),
    (Tool::Pnpm, "pnpm-workspace.yaml", "", read_pnpm),
    (Tool::Cargo, "Cargo.toml", "workspace", read_cargo),
    (Tool::Uv, "pyproject.toml", "workspace", read_uv),
    (Tool::Go, "go.work", "", read_go),
    (Tool::Maven, "pom.xml", "", read_maven),
    (Tool::Gradle, "settings.gradle", "", read_gradle),
    (Tool::Gradle, "settings.gradle.kts", "", read_gradle),
];

pub(super) fn declared_in(markers: &Markers) -> Vec<Workspace> {
    let mut workspaces = Vec::new();
    for &(tool, manifest, word, read) in DECLARATIONS {
        let Some(text) = markers.text(manifest).filter(|text| text.contains(word)) else {
            continue;
        };
        let mut lists = match read(&text) {
            Ok(None) => continue,
            Ok(lists) => lists,
            Err(_) => None,
        };
        // `go work use` writes a path as it was typed, and that may be absolute.
        for member in lists.iter_mut().flat_map(|lists| &mut lists.members) {
            if let Ok(below) = Path::new(member).strip_prefix(markers.folder) {
                *member = below.to_string_lossy().into_owned();
            }
        }
        workspaces.push(Workspace { tool, lists });
    }
    workspaces
}

fn only(members: Vec<String>) -> Reading {
    Ok(Some(Lists {
        members,
        ..Lists::default()
    }))
}

fn read_npm(text: &str) -> Reading {
    let manifest: serde_json::Value = serde_json::from_str(text)?;
    let declared = &manifest["workspaces"];
    let Some(globs) = declared.as_array().or(declared["packages"].as_array()) else {
        return Ok(None);
    };
    let globs = globs.iter().filter_map(|glob| glob.as_str());
    only(globs.map(String::from).collect())
}

fn read_pnpm(text: &str) -> Reading {
    only(members::of_pnpm(text.as_bytes())?)
}

fn read_cargo(text: &str) -> Reading {
    let manifest: toml::Table = text.parse()?;
    let Some(workspace) = manifest.get("workspace") else {
        return Ok(None);
    };
    let mut lists = toml_lists(workspace);
    let own = ["dependencies", "dev-dependencies", "build-dependencies"].map(|it| manifest.get(it));
    let tables = own.into_iter().chain([workspace.get("dependencies")]);
    for table in tables.flatten().filter_map(toml::Value::as_table) {
        let paths = table.values().filter_map(|it| it.get("path")?.as_str());
        for path in paths {
            let is_excluded = lists.excluded.iter().any(|excluded| {
                without_dots(path.as_ref()).starts_with(without_dots(excluded.as_ref()))
            });
            if !is_excluded {
                lists.members.push(path.into());
            }
        }
    }
    Ok(Some(lists))
}

fn read_uv(text: &str) -> Reading {
    let manifest: toml::Table = text.parse()?;
    let uv = manifest.get("tool").and_then(|tools| tools.get("uv"));
    Ok(uv.and_then(|uv| uv.get("workspace")).map(toml_lists))
}

fn toml_lists(workspace: &toml::Value) -> Lists {
    let list = |key: &str| {
        let items = workspace.get(key).and_then(toml::Value::as_array);
        let texts = items.into_iter().flatten().filter_map(toml::Value::as_str);
        texts.map(String::from).collect()
    };
    Lists {
        members: list("members"),
        excluded: list("exclude"),
        artifact: None,
    }
}

/// It has `use PATH`, or `use (` and then a path on each line.
fn read_go(text: &str) -> Reading {
    let mut members = Vec::new();
    let mut is_in_block = false;
    for line in text.lines() {
        let line = line.split("//").next().unwrap_or(line).trim();
        let path = match line.strip_prefix("use") {
            _ if is_in_block => line,
            Some(rest) => rest.trim(),
            None => continue,
        };
        match path {
            "(" => is_in_block = true,
            ")" => is_in_block = false,
            _ => members.push(path.trim_matches('"').to_owned()),
        }
    }
    only(members)
}

fn read_maven(text: &str) -> Reading {
    let pom = members::of_maven(text.as_bytes())?;
    // A module is a folder, or the pom in it.
    let folder = |module: String| match module.rsplit_once('/') {
        Some((folder, file)) if file.ends_with(".xml") => folder.to_owned(),
        _ => module,
    };
    Ok(Some(Lists {
        members: pom.modules.into_iter().map(folder).collect(),
        excluded: Vec::new(),
        artifact: pom.artifact,
    }))
}

/// Any text in quotes may be a project's path, as in `include(":libs:core")`.
fn read_gradle(text: &str) -> Reading {
    let mut members = Vec::new();
    for line in text.lines().map(str::trim) {
        if line.starts_with("//") || line.starts_with("rootProject") {
            continue;
        }
        let quoted = line.split(['"', '\'']).skip(1).step_by(2);
        members.extend(quoted.map(|path| path.trim_start_matches(':').replace(':', "/")));
    }
    only(members)
}
