//! Ignore files.

use super::wildcard::{FilePattern, read_rules, splits};
use crate::config;
use crate::prelude::*;

pub struct Rule {
    pattern: FilePattern,
    pub text: Vec<u8>,
    pub file: Rc<[u8]>,
    pub line: usize,
}

impl Rule {
    pub fn ignores(&self) -> bool {
        !self.text.starts_with(b"!")
    }
}

type Rules = Buffer<Rc<Rule>>;

pub struct Ignores<'a> {
    repo: &'a Repo<'a>,
    /// From the command line. They come before all files.
    given: Rules,
    /// The `.gitignore` of each folder that was asked about, if those count.
    folders: Option<HashMap<Vec<u8>, Rules>>,
    general: Rules,
    ignores_case: bool,
}

impl<'a> Ignores<'a> {
    /// The `patterns`, and git's usual files if `is_standard`.
    pub fn new(repo: &'a Repo<'a>, is_standard: bool, patterns: &[Vec<u8>]) -> Result<Self> {
        let ignores_case = repo.config.is_on("core.ignorecase");
        let (mut given, mut general) = (Rules::new(), Rules::new());
        parse(&bstr::join("\n", patterns), b"", ignores_case, &mut given)?;
        let names = &repo.host_user.ignore_names;
        if is_standard && !repo.config.replaces_users_file("core.excludesfile", names) {
            let rules = &repo.host_user.ignore;
            parse(
                rules,
                b"(the host's global ignore file)",
                ignores_case,
                &mut general,
            )?;
        }
        let own = repo
            .config
            .get("core.excludesfile")
            .map(|file| config::expand_home(repo.cx, file));
        let files = own
            .or_else(|| config::user_file(repo.cx, "ignore"))
            .into_iter()
            .chain([bytes![repo.common_dir, "/info/exclude"]]);
        for file in files.filter(|_| is_standard) {
            let shown = file
                .strip_prefix(&repo.work_path(b"")?[..])
                .unwrap_or(&file);
            parse(
                &read_rules(repo.cx, &super::absolute(repo.top()?, &file))?,
                shown,
                ignores_case,
                &mut general,
            )?;
        }
        Ok(Self {
            repo,
            given,
            folders: is_standard.then(HashMap::default),
            general,
            ignores_case,
        })
    }

    pub fn standard(repo: &'a Repo<'a>) -> Result<Self> {
        Self::new(repo, true, &[])
    }

    /// The rule that decides about `path`, whose folders are not ignored.
    fn own_rule(&mut self, path: &[u8], is_folder: bool) -> Result<Option<Rc<Rule>>> {
        if let Some(rule) = last_match(&self.given, path, is_folder)? {
            return Ok(Some(rule));
        }
        let Some(folders) = &mut self.folders else {
            return Ok(None);
        };
        for (folder, rest) in splits(path) {
            if !folders.contains_key(folder) {
                let (file, mut rules) = (bytes![folder, ".gitignore"], Rules::new());
                rules.hold(Lease::new(folder.len() + 200)?);
                parse(
                    &read_rules(self.repo.cx, &self.repo.work_path(&file)?)?,
                    &file,
                    self.ignores_case,
                    &mut rules,
                )?;
                folders.insert(folder.to_vec(), rules);
            }
            if let Some(rule) = last_match(&folders[folder], rest, is_folder)? {
                return Ok(Some(rule));
            }
        }
        last_match(&self.general, path, is_folder)
    }

    /// Whether `path` is ignored, given that its folders are not.
    pub fn ignores_itself(&mut self, path: &[u8], is_folder: bool) -> Result<bool> {
        Ok(self
            .own_rule(path, is_folder)?
            .is_some_and(|rule| rule.ignores()))
    }

    /// The start of `path` that a rule decides about, and that rule. Nothing in an ignored folder can be brought back.
    pub fn rule<'p>(
        &mut self,
        path: &'p [u8],
        is_folder: bool,
    ) -> Result<Option<(&'p [u8], Rc<Rule>)>> {
        for slash in path.slashes() {
            if let Some(rule) = self
                .own_rule(&path[..slash], true)?
                .filter(|rule| rule.ignores())
            {
                return Ok(Some((&path[..slash], rule)));
            }
        }
        Ok(self.own_rule(path, is_folder)?.map(|rule| (path, rule)))
    }

    pub fn ignores(&mut self, path: &[u8], is_folder: bool) -> Result<bool> {
        Ok(self
            .rule(path, is_folder)?
            .is_some_and(|(_, rule)| rule.ignores()))
    }
}

fn last_match(rules: &Rules, path: &[u8], is_folder: bool) -> Result<Option<Rc<Rule>>> {
    for rule in rules.iter().rev() {
        if rule.pattern.matches(path, is_folder)? {
            return Ok(Some(rule.clone()));
        }
    }
    Ok(None)
}

fn parse(text: &[u8], file: &[u8], ignores_case: bool, rules: &mut Rules) -> Result<()> {
    let file: Rc<[u8]> = file.into();
    for (index, line) in text.lines().enumerate() {
        tick()?;
        // A backslash keeps the blank that follows it.
        let end = line.rfind_not_byteset(" ").map_or(0, |last| {
            (last + 1 + usize::from(line[last] == b'\\')).min(line.len())
        });
        let text = &line[..end];
        if !matches!(text, [] | [b'#', ..]) {
            let pattern = FilePattern::new(text.strip_prefix(b"!").unwrap_or(text), ignores_case)?;
            let rule = Rule {
                pattern,
                text: text.to_vec(),
                file: file.clone(),
                line: index + 1,
            };
            rules.push_owning(size_of::<Rule>() + text.len(), Rc::new(rule))?;
        }
    }
    Ok(())
}
