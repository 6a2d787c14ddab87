//! The files that a clean reinstall writes differently each time.
//!
//! They are hashed without the few values that vary. Only a value of the expected form is left out, so nothing can
//! hide in its place.

use std::path::Path;

/// A larger file is not what its name says, and is hashed as it is.
pub(super) const LARGEST: u64 = 16 << 20;

/// Gives the part of a file's text that stays the same. It is told the file's host path too.
pub(super) type Filter = fn(&str, &Path) -> String;

pub(super) fn filter_for(path: &Path) -> Option<Filter> {
    let folder = path.parent()?;
    let is_in_node_modules = || folder.ends_with("node_modules");
    let is_in_dist_info = || folder.extension().is_some_and(|end| end == "dist-info");
    match path.file_name()?.to_str()? {
        ".modules.yaml" if is_in_node_modules() => Some(pnpm_modules),
        ".pnpm-workspace-state.json" | ".pnpm-workspace-state-v1.json" if is_in_node_modules() => {
            Some(pnpm_state)
        }
        "uv_cache.json" if is_in_dist_info() => Some(without_numbers),
        "RECORD" if is_in_dist_info() => Some(python_record),
        _ if folder.ends_with("node_modules/.bin") => Some(pnpm_launcher),
        _ => None,
    }
}

/// Whether it is one of the launchers that pnpm puts within a package when it resolves, and leaves out when it
/// follows its lockfile, or a folder of those. One may be missing, but not new or changed.
pub(super) fn may_be_missing(path: &Path) -> bool {
    let Some((_, in_store)) = path
        .to_str()
        .and_then(|path| path.split_once("node_modules/.pnpm/"))
    else {
        return false;
    };
    let names: Vec<&str> = in_store.split('/').collect();
    let in_package = match &names[..] {
        [_, "node_modules", scope, _, below @ ..] if scope.starts_with('@') => below,
        [_, "node_modules", _, below @ ..] => below,
        _ => return false,
    };
    matches!(
        in_package,
        ["node_modules"] | ["node_modules", ".bin"] | ["node_modules", ".bin", _]
    )
}

/// It is YAML or JSON, with a key on each line. The store is another in the sandbox than on the host.
fn pnpm_modules(text: &str, _: &Path) -> String {
    let steady = |line: &str| {
        let Some((key, value)) = line.split_once(": ") else {
            return line.to_owned();
        };
        let value = value.trim_end_matches(',');
        let value = unquoted(value);
        match unquoted(key.trim_start()) {
            "prunedAt" if value.len() <= 29 && is_made_of(value, " ,:") => format!("{key}: "),
            "storeDir" if value.starts_with('/') && is_made_of(value, "/._-@+") => {
                format!("{key}: ")
            }
            _ => line.to_owned(),
        }
    };
    text.split('\n').map(steady).collect::<Vec<_>>().join("\n")
}

fn pnpm_state(text: &str, _: &Path) -> String {
    const KEY: &str = "\"lastValidatedTimestamp\":";
    let Some((before, after)) = text.split_once(KEY) else {
        return text.to_owned();
    };
    let after = after.trim_start_matches(|letter: char| letter == ' ' || letter.is_ascii_digit());
    [before, KEY, after].concat()
}

/// pnpm names a program by its place in `.pnpm` when it resolves, and by the link to its package otherwise.
fn pnpm_launcher(text: &str, path: &Path) -> String {
    let by_link = |word: &str| {
        let mut folder = path.parent()?;
        let mut below = word.strip_prefix("$basedir/")?;
        let (_, in_store) = below.split_once(".pnpm/")?;
        let (_, program) = in_store.split_once("/node_modules/")?;
        let real = folder.with_file_name(program).canonicalize().ok()?;
        while let Some(rest) = below.strip_prefix("../") {
            folder = folder.parent()?;
            below = rest;
        }
        (folder.join(below) == real).then(|| format!("$basedir/../{program}"))
    };
    let steady = |word| by_link(word).unwrap_or_else(|| word.to_owned());
    text.split('"').map(steady).collect::<Vec<_>>().join("\"")
}

/// uv notes the times and inodes of the files that it installed from.
fn without_numbers(text: &str, _: &Path) -> String {
    let mut steady = String::new();
    let mut is_in_number = false;
    for letter in text.chars() {
        is_in_number = letter.is_ascii_digit() && (is_in_number || steady.ends_with(':'));
        if !is_in_number {
            steady.push(letter);
        }
    }
    steady
}

/// It lists a package's files. Some installers list bytecode, and uv gives the hash of its own notes.
fn python_record(text: &str, _: &Path) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let (path, rest) = line.split_once(',').unwrap_or((line, ""));
        if super::walk::is_bytecode(path.as_ref()) && rest == "," && is_made_of(path, "/._-+") {
            continue;
        }
        let is_uvs_note = path.ends_with(".dist-info/uv_cache.json");
        if is_uvs_note && rest.len() <= 60 && is_made_of(rest, "=,_-") {
            lines.push(path);
        } else {
            lines.push(line);
        }
    }
    lines.sort_unstable();
    lines.join("\n")
}

fn unquoted(text: &str) -> &str {
    let inner = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inner.unwrap_or(text)
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars()
        .all(|letter| letter.is_alphanumeric() || marks.contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varies_is_left_out() {
        for (path, one, again, tampered) in [
            (
                "node_modules/.modules.yaml",
                "prunedAt: Mon, 01 Jan 2024 10:00:00 GMT\nstoreDir: /a/v10\n",
                "prunedAt: Tue, 02 Jan 2024 11:00:00 GMT\nstoreDir: /b/v10\n",
                "prunedAt: !!js/function x\nstoreDir: /a/v10\n",
            ),
            (
                "node_modules/.modules.yaml",
                "{\n  \"prunedAt\": \"Mon, 01 Jan 2024 10:00:00 GMT\",\n}",
                "{\n  \"prunedAt\": \"Tue, 02 Jan 2024 11:00:00 GMT\",\n}",
                "{\n  \"prunedAt\": \"x\", \"a\": \"b\",\n}",
            ),
            (
                "node_modules/.pnpm-workspace-state-v1.json",
                "{\"lastValidatedTimestamp\": 17, \"a\": 1}",
                "{\"lastValidatedTimestamp\": 180, \"a\": 1}",
                "{\"lastValidatedTimestamp\": 17, \"a\": 2}",
            ),
            (
                "venv/a-1.dist-info/uv_cache.json",
                "{\"secs\":17,\"commit\":\"a1\"}",
                "{\"secs\":180,\"commit\":\"a1\"}",
                "{\"secs\":17,\"commit\":\"a2\"}",
            ),
            (
                "venv/a-1.dist-info/RECORD",
                "a.py,sha256=x,1\na-1.dist-info/uv_cache.json,sha256=y,2\n",
                "__pycache__/a.pyc,,\na-1.dist-info/uv_cache.json,sha256=z,3\na.py,sha256=x,1\n",
                "a.py,sha256=x,1\na-1.dist-info/uv_cache.json,sha256=y,2\n../../src/main.py,,\n",
            ),
        ] {
            let filter = |text| filter_for(path.as_ref()).unwrap()(text, path.as_ref());
            assert_eq!(filter(one), filter(again), "{path}");
            assert_ne!(filter(one), filter(tampered), "{path}");
        }
        assert!(filter_for("node_modules/a/RECORD".as_ref()).is_none());
    }

    #[test]
    fn a_launcher_may_name_its_program_in_either_of_pnpms_ways() {
        let scratch = tempfile::tempdir().unwrap();
        let project = scratch.path().canonicalize().unwrap();
        let package = |store: &str| format!("{store}/node_modules/a");
        let stores = ["node_modules/.pnpm/a@1", "node_modules/.pnpm/a@2"];
        for store in stores {
            std::fs::create_dir_all(project.join(package(store)).join("cli")).unwrap();
        }
        std::fs::create_dir_all(project.join("web/node_modules")).unwrap();
        let link = |target: &str, name: &str| {
            std::os::unix::fs::symlink(project.join(target), project.join(name)).unwrap();
        };
        link(&package(stores[0]), "web/node_modules/a");
        link("node_modules/.pnpm", ".pnpm");

        let path = project.join("web/node_modules/.bin/a");
        let steady = |package: &str| {
            let text = format!(r#"exec node "$basedir/{package}/cli" "$@""#);
            filter_for(&path).unwrap()(&text, &path)
        };
        let from_root = |store: &str| steady(&format!("../../../{}", package(store)));
        assert_eq!(from_root(stores[0]), steady("../a"));
        assert_ne!(from_root(stores[1]), steady("../a"));
        // The lock does not cover this link.
        assert_ne!(from_root(".pnpm/a@1"), steady("../a"));
    }

    #[test]
    fn only_pnpms_inner_launchers_may_be_missing() {
        let may = |path: &str| {
            may_be_missing(&Path::new("node_modules/.pnpm/a@1/node_modules").join(path))
        };
        assert!(may("a/node_modules/.bin/a") && may("@s/a/node_modules"));
        assert!(!may("a/index.js") && !may("a/node_modules/b/index.js") && !may("a"));
    }
}
