//! The settings of Maven and Gradle.

use sandbox_settings::maven::{self, Server};

use super::found::{Found, Login, Registry};
use super::source::{Source, Value};

const GRADLE_SCRIPTS: &[&str] = &[
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];
const GRADLE_INIT_SCRIPTS: &[&str] = &[".gradle/init.gradle", ".gradle/init.gradle.kts"];

pub(super) fn read_maven(found: &mut Found<'_>) {
    let of_user = [".m2/settings.xml", "/etc/maven/settings.xml"];
    let mut files = Vec::new();
    for source in found.sources(&[".mvn/settings.xml", "pom.xml"], &of_user) {
        let settings = maven::read(&source.text).unwrap_or_default();
        files.push((source, settings));
    }
    for (source, settings) in &files {
        for repository in settings.mirrors.iter().chain(&settings.repositories) {
            let is_main = repository.mirror_of.as_deref().is_some_and(covers_central);
            let Some(registry) = found.written_registry(source, &repository.url, is_main) else {
                continue;
            };
            for (source, settings) in &files {
                let mut servers = settings.servers.iter();
                if let Some(server) = servers.find(|server| server.id == repository.id) {
                    log_in(found, &registry, source, server);
                }
            }
        }
    }
    wrapper(found, ".mvn/wrapper/maven-wrapper.properties");
}

fn covers_central(mirror_of: &str) -> bool {
    let ids = Vec::from_iter(mirror_of.split(',').map(str::trim));
    let covers = |id: &&str| matches!(*id, "*" | "external:*" | "central");
    ids.iter().any(covers) && !ids.contains(&"!central")
}

fn log_in(found: &mut Found<'_>, registry: &Registry, source: &Source, server: &Server) {
    for (header, written) in &server.headers {
        if let Some(value) = Value::expand(written) {
            let header = header.clone();
            found.token(registry, source, Login { header, value });
        }
    }
    let name = server.username.as_deref().and_then(Value::expand);
    let Some(password) = server.password.as_deref().and_then(Value::expand) else {
        return;
    };
    if password.text.starts_with('{') && password.text.ends_with('}') {
        found.problems.push(format!(
            "Maven's password for {} is encrypted, so it cannot be added; take it from a variable, with ${{env.NAME}}",
            registry.address.host
        ));
        return;
    }
    let login = Login::basic(&name.unwrap_or_default().text, password);
    found.token(registry, source, login);
}

/// Only Gradle can run its scripts. So this takes the URLs that are written out, and no login.
pub(super) fn read_gradle(found: &mut Found<'_>) {
    for source in found.sources(GRADLE_SCRIPTS, GRADLE_INIT_SCRIPTS) {
        let mut depth_in_repositories = 0;
        for line in source.lines().iter().filter(|line| !line.starts_with("//")) {
            let part = match line.split_once("repositories") {
                Some((_, after)) if depth_in_repositories == 0 => after,
                None if depth_in_repositories == 0 => continue,
                _ => line,
            };
            for text in part.split(['"', '\'']).skip(1).step_by(2) {
                found.registry(&source, &Value::literal(text), false);
            }
            depth_in_repositories += part.matches('{').count();
            depth_in_repositories = depth_in_repositories.saturating_sub(part.matches('}').count());
        }
    }
    wrapper(found, "gradle/wrapper/gradle-wrapper.properties");
}

/// Where `mvnw` or `gradlew` downloads its tool.
fn wrapper(found: &mut Found<'_>, name: &str) {
    for source in found.sources(&[name], &[]) {
        for line in source.lines() {
            if let Some((key, url)) = line.split_once('=')
                && matches!(key.trim(), "distributionUrl" | "wrapperUrl")
            {
                found.registry(&source, &Value::literal(&url.replace('\\', "")), false);
            }
        }
    }
}
