//! Java, Maven and Gradle.
//!
//! A JVM announces the options that it takes from a variable. So where there are mounts, its home comes from a
//! `passwd` of the sandbox's own, and its proxy from a `net.properties`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::unistd::{User, getegid, geteuid};
use sandbox_core::{Network, Result};
use sandbox_process::net::java_proxy_properties;
use sandbox_process::{Context, Node, Reason, home, jvm, paths};
use sandbox_settings::{gradle, maven};

use super::{Setup, paths_in};
use crate::launcher::Tier;
use crate::view::settings::{read_host_file, unreadable};

/// The variables in which users give options to a JVM.
pub(in crate::view) const OPTIONS: &[&str] = &[
    "GRADLE_OPTS",
    "JAVA_OPTS",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "MAVEN_OPTS",
    "_JAVA_OPTIONS",
];

const INIT_FOLDER: &str = ".gradle/init.d";

pub(super) fn set_up(setup: &mut Setup<'_>) -> Result<()> {
    filter_options(setup);
    let installations = installations(setup);
    if installations.is_empty() {
        return Ok(());
    }
    copy_maven_settings(setup)?;
    copy_gradle_settings(setup);
    // The passwd format has no way to write these.
    let home = setup.private_home.as_os_str().as_bytes();
    let fits_passwd = !home.contains(&b':') && !home.contains(&b'\n');
    if setup.tier == Tier::Fallback || !fits_passwd {
        let tmp = setup.variable("TMPDIR").unwrap_or_default().to_owned();
        jvm::set_property(
            setup.variables,
            jvm::EVERY_JVM,
            "user.home",
            setup.private_home,
        );
        jvm::set_property(setup.variables, jvm::EVERY_JVM, "java.io.tmpdir", tmp);
    } else {
        replace(setup, "/etc/passwd".as_ref(), &passwd(home))?;
    }
    if setup.tier == Tier::Full && setup.policy.network != Network::Any {
        for installation in installations {
            name_the_proxy(setup, &installation)?;
        }
    }
    Ok(())
}

fn installations(setup: &Setup<'_>) -> Vec<PathBuf> {
    let program = setup
        .find_program("java")
        .and_then(|java| java.canonicalize().ok());
    let mut folders = Vec::new();
    folders.extend(program.and_then(|java| Some(java.parent()?.parent()?.to_owned())));
    folders.extend(setup.variable("JAVA_HOME").map(PathBuf::from));
    folders
}

/// The user's own options stay, less their secrets and proxies. The trust stores that they name are shown.
fn filter_options(setup: &mut Setup<'_>) {
    let keeps_proxies = setup.policy.network == Network::Any;
    for name in OPTIONS {
        let Some(options) = setup.variable(name).and_then(OsStr::to_str) else {
            continue;
        };
        let options = gradle::allowed_options(options, keeps_proxies);
        show_trust_stores(setup, &options);
        if options.is_empty() {
            setup.variables.remove(name.as_bytes());
        } else {
            setup.set_variable(name, options);
        }
    }
}

fn show_trust_stores(setup: &mut Setup<'_>, options: &str) {
    for store in gradle::trust_stores(options) {
        setup.show(store.as_ref());
    }
}

fn copy_maven_settings(setup: &mut Setup<'_>) -> Result<()> {
    if let Some((path, text)) = read_host_file(".m2/settings.xml") {
        let copy = maven::allowed_settings(&text).map_err(|cause| unreadable(&path, cause))?;
        setup.copies.add(".m2/settings.xml", copy);
    }
    // It lists where JDKs are, and nothing else.
    if let Some((_, text)) = read_host_file(".m2/toolchains.xml") {
        setup.copies.add(".m2/toolchains.xml", text);
    }
    Ok(())
}

fn copy_gradle_settings(setup: &mut Setup<'_>) {
    if let Some((_, text)) = read_host_file(".gradle/gradle.properties") {
        let copy = gradle::allowed_properties(&text);
        show_trust_stores(setup, &String::from_utf8_lossy(&copy));
        setup.copies.add(".gradle/gradle.properties", copy);
    }
    let mut names = vec![
        ".gradle/init.gradle".to_owned(),
        ".gradle/init.gradle.kts".to_owned(),
    ];
    let scripts = home::settings_file(INIT_FOLDER).map(|folder| paths_in(&folder));
    for script in scripts.unwrap_or_default() {
        let name = script
            .file_name()
            .and_then(OsStr::to_str)
            .unwrap_or_default();
        if name.ends_with(".gradle") || name.ends_with(".gradle.kts") {
            names.push(format!("{INIT_FOLDER}/{name}"));
        }
    }
    for name in names {
        if let Some((_, text)) = read_host_file(&name) {
            setup
                .copies
                .add(&name, gradle::script_without_secrets(&text));
        }
    }
}

/// The host's, with `home` as the user's.
fn passwd(home: &[u8]) -> Vec<u8> {
    let id = geteuid().to_string();
    let text = fs::read("/etc/passwd").unwrap_or_default();
    let mut file = Vec::new();
    let mut has_user = false;
    for line in text
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty())
    {
        let mut fields: Vec<&[u8]> = line.split(|&byte| byte == b':').collect();
        if fields.len() == 7 && fields[2] == id.as_bytes() {
            fields[5] = home;
            has_user = true;
        }
        file.extend(fields.join(&b':'));
        file.push(b'\n');
    }
    // A directory service knows this user, and commands cannot ask it.
    if !has_user {
        let user = User::from_uid(geteuid()).ok().flatten();
        let name = user.map_or_else(|| "user".to_owned(), |user| user.name);
        let start = format!("{name}:x:{id}:{}::", getegid());
        file.extend([start.as_bytes(), home, b":/bin/sh\n"].concat());
    }
    file
}

fn name_the_proxy(setup: &mut Setup<'_>, installation: &Path) -> Result<()> {
    // Java 8 has the last two.
    for name in [
        "conf/net.properties",
        "lib/net.properties",
        "jre/lib/net.properties",
    ] {
        let path = installation.join(name);
        // A JDK that commands can change may have a link to anywhere there.
        let Some(mut text) = setup.show(&path).and_then(|path| fs::read(path).ok()) else {
            continue;
        };
        for (name, value) in java_proxy_properties(&setup.policy.network) {
            text.extend(format!("\n{name}={value}").bytes());
        }
        return replace(setup, &path, &text);
    }
    Ok(())
}

/// Shows `content` in place of a file that commands can only read.
fn replace(setup: &mut Setup<'_>, path: &Path, content: &[u8]) -> Result<()> {
    let Ok(path) = paths::canonical(path) else {
        return Ok(());
    };
    if setup.layout.host_path(&path).as_ref() != Some(&path) || setup.layout.is_writable(&path) {
        return Ok(());
    }
    let name = format!("java{}", path.to_string_lossy().replace('/', "-"));
    let copy = setup.scratch.path().join(name);
    fs::write(&copy, content).context(copy.display())?;
    setup
        .layout
        .set(path, Node::read_only(copy), Reason::Toolchain);
    Ok(())
}
