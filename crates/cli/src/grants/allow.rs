//! `sandbox allow` and `sandbox revoke`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use sandbox::grants::{self, Grant, Hindrance, Kind, Scope};
use sandbox::{Error, Result, expand_home, project};

use super::words;
use crate::{SUCCESS, report};

const EXAMPLES: &str = "Examples:
  sandbox allow net registry.npmjs.org localhost:5432
  sandbox allow read .env ../sibling
  sandbox allow --global env NPM_TOKEN
  sandbox revoke read .env";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Grants {
    /// For all projects, and for commands outside any
    #[arg(long)]
    global: bool,

    /// For the project of this folder [default: the current folder]
    #[arg(long, value_name = "DIR", conflicts_with = "global")]
    project: Option<PathBuf>,

    /// What the grant is about
    #[arg(value_parser = kinds())]
    kind: Option<Kind>,

    /// Hosts, paths or names
    #[arg(value_name = "VALUE")]
    values: Vec<OsString>,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let names = PossibleValuesParser::new([
        PossibleValue::new("net").help("Connect to HOST[:PORT]; *.name matches subdomains"),
        PossibleValue::new("read").help("Read a host path; a masked file is unmasked"),
        PossibleValue::new("write")
            .help("Change a host path; a protected one loses its protection"),
        PossibleValue::new("env").help("Get the host's variable of this name"),
        PossibleValue::new("gap").help("Run although this machine cannot enforce this part"),
        PossibleValue::new("token")
            .help("Read the registry at HOST[:PORT] with your token, which stays hidden"),
        PossibleValue::new("git-write").help("Commit; it takes no value"),
    ]);
    names.try_map(|name| name.parse::<Kind>())
}

impl Grants {
    pub fn allow(self) -> Result<u8> {
        grants::require_outside()?;
        let project = self.find_project()?;
        let Some(kind) = self.kind else {
            return self.list(project);
        };
        let mut wanted = Vec::new();
        for value in self.values(kind)? {
            wanted.extend(grants::parse(kind, &value, project.as_deref())?);
        }
        let Some(scope) = self.scope(project) else {
            let line = words::line("allow", &Scope::Global, &wanted);
            return Err(Error::InvalidRequest(format!(
                "this folder is in no project; go to one, or save it for all projects with: {line}"
            )));
        };

        note(&scope)?;
        let lines = scope.update(|saved| {
            let lines = wanted.iter().map(|grant| add(grant, saved, &scope));
            Ok(Vec::from_iter(lines))
        })?;
        report::answer(lines.join("\n"))
    }

    pub fn revoke(self) -> Result<u8> {
        grants::require_outside()?;
        let Some(kind) = self.kind else {
            let message = "say what to revoke, as in `sandbox revoke read .env`; `sandbox allow` lists the grants";
            return Err(Error::InvalidRequest(message.into()));
        };
        let mut unwanted = Vec::new();
        for value in self.values(kind)? {
            unwanted.extend(grants::meanings(kind, &value)?);
        }
        let project = self.find_project()?;
        let other_scope = if self.global {
            project.clone().map(Scope::Project)
        } else {
            Some(Scope::Global)
        };
        let Some(scope) = self.scope(project) else {
            return Err(not_saved(&unwanted[0], "this folder", other_scope.as_ref()));
        };

        note(&scope)?;
        let removed = scope.update(|saved| {
            let mut removed = Vec::new();
            for meanings in &unwanted {
                let Some(grant) = meanings.iter().find(|grant| saved.contains(grant)) else {
                    let mut error = not_saved(meanings, &scope.to_string(), other_scope.as_ref());
                    if unwanted.len() > 1 {
                        error = Error::InvalidRequest(format!("revoked nothing, since {error}"));
                    }
                    return Err(error);
                };
                removed.push(grant.clone());
            }
            saved.retain(|grant| !removed.contains(grant));
            Ok(removed)
        })?;
        for grant in &removed {
            report::print_line(format_args!("revoked {} for {scope}", words::of(grant)))?;
            for scope in [Some(&scope), other_scope.as_ref()].into_iter().flatten() {
                tell_what_still_grants(grant, scope);
            }
        }
        Ok(SUCCESS)
    }

    fn find_project(&self) -> Result<Option<PathBuf>> {
        let Some(folder) = &self.project else {
            return project::find(Path::new("."));
        };
        let folder = expand_home(folder);
        if !folder.is_dir() {
            let message = format!("{} is not a folder", folder.display());
            return Err(Error::InvalidRequest(message));
        }
        project::find(&folder)
    }

    fn scope(&self, project: Option<PathBuf>) -> Option<Scope> {
        if self.global {
            return Some(Scope::Global);
        }
        project.map(Scope::Project)
    }

    fn values(&self, kind: Kind) -> Result<Vec<OsString>> {
        if !self.values.is_empty() {
            return Ok(self.values.clone());
        }
        let what = match kind {
            Kind::GitWrite => return Ok(vec![OsString::new()]),
            Kind::Net | Kind::Token => "HOST[:PORT]",
            Kind::Read | Kind::Write => "PATH",
            Kind::Env | Kind::Gap => "NAME",
        };
        Err(Error::InvalidRequest(format!(
            "`{kind}` needs at least one {what}"
        )))
    }

    fn list(&self, project: Option<PathBuf>) -> Result<u8> {
        let mut scopes = vec![Scope::Global];
        if let Some(root) = project
            && !self.global
        {
            scopes.insert(0, Scope::Project(root));
        }
        let mut lines = Vec::new();
        for scope in scopes {
            let saved = scope.load()?;
            if saved.is_empty() {
                lines.push(format!("nothing is saved for {scope}"));
                continue;
            }
            lines.push(format!("saved for {scope}:"));
            for grant in &saved {
                lines.push(format!("  {}{}", words::of(grant), remark(grant)));
            }
        }
        report::answer(lines.join("\n"))
    }
}

/// Changing grants would set those of an earlier folder aside without a word.
fn note(scope: &Scope) -> Result<()> {
    match scope {
        Scope::Project(root) => crate::projects::note(root),
        Scope::Global => Ok(()),
    }
}

/// Gives the line that says what was done.
fn add(grant: &Grant, saved: &mut Vec<Grant>, scope: &Scope) -> String {
    let verb = if saved.contains(grant) {
        "already allowed"
    } else {
        saved.push(grant.clone());
        "allowed"
    };
    format!("{verb} {} for {scope}{}", words::of(grant), remark(grant))
}

/// Why it does nothing just now, which may be a typing error.
fn remark(grant: &Grant) -> String {
    if let Grant::Env(name) = grant
        && std::env::var_os(name).is_none()
    {
        return " (it is not set now)".into();
    }
    match grant.path().and_then(Hindrance::of_path) {
        Some(why) => format!(" ({why})"),
        None => String::new(),
    }
}

fn not_saved(meanings: &[Grant], place: &str, other_scope: Option<&Scope>) -> Error {
    if let Some(scope) = other_scope
        && let Ok(saved) = scope.load()
        && let Some(grant) = meanings.iter().find(|grant| saved.contains(grant))
    {
        return Error::InvalidRequest(format!(
            "`{}` is not saved for {place}, but for {scope}; revoke that with: {}",
            words::of(grant),
            words::line("revoke", scope, std::slice::from_ref(grant)),
        ));
    }
    let grant = meanings.last().map(words::of).unwrap_or_default();
    Error::InvalidRequest(format!(
        "`{grant}` is not saved for {place}; `sandbox allow` lists what is"
    ))
}

/// The user would otherwise take it for closed.
fn tell_what_still_grants(revoked: &Grant, scope: &Scope) {
    for grant in scope.load().unwrap_or_default() {
        if covers(&grant, revoked) {
            report::say(format_args!(
                "`{}` is still saved for {scope}; revoke it with: {}",
                words::of(&grant),
                words::line("revoke", scope, std::slice::from_ref(&grant)),
            ));
        }
    }
}

fn covers(grant: &Grant, other: &Grant) -> bool {
    match (grant, other) {
        (Grant::Net(wide), Grant::Net(host)) => host.within(wide).is_some(),
        (Grant::Read(wide) | Grant::Write(wide), Grant::Read(path))
        | (Grant::Write(wide), Grant::Write(path)) => path.starts_with(wide),
        _ => grant == other,
    }
}
