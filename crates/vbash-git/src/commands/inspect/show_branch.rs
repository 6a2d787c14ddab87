//! `git show-branch`

use crate::cli::{Args, Row};
use crate::prelude::*;
use crate::pretty::color::{Palette, When};
use crate::refs::without_category;
use crate::revision::{Order, Queue, Tip, children_first};

const MAX_BRANCHES: usize = 26;
const COLORS: [&str; 6] = ["red", "green", "yellow", "blue", "magenta", "cyan"];

#[derive(Default)]
pub struct Settings {
    lists_all: bool,
    only_remotes: bool,
    adds_current: bool,
    only_list: bool,
    only_topics: bool,
    is_sparse: bool,
    hides_names: bool,
    uses_ids: bool,
    more: usize,
    order: Option<Order>,
    color: Option<When>,
}

pub static SHOW_BRANCH: Row<Settings> = Row::new(
    "git show-branch",
    "[OPTION]... [BRANCH]...",
    "Show which branches have which commits",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a --all", "show remote branches too", |s| {
        s.lists_all = true
    }),
    Opt::flag("-r --remotes", "show only those", |s| s.only_remotes = true),
    Opt::flag("--current", "add the current branch", |s| {
        s.adds_current = true
    }),
    Opt::flag("--list", "show only the tips", |s| s.only_list = true),
    Opt::flag("--topics", "leave out what the first branch has", |s| {
        s.only_topics = true
    }),
    Opt::flag("--sparse", "show merges that only one branch has", |s| {
        s.is_sparse = true
    }),
    Opt::flag("--no-name", "show no names of commits", |s| {
        s.hides_names = true
    }),
    Opt::flag("--sha1-name", "name them by their ids", |s| {
        s.uses_ids = true
    }),
    Opt::optional(
        "--more",
        "N",
        "go on past the common ancestor",
        |s, more| more.map_or(Ok(1), count).map(|more| s.more = more),
    ),
    Opt::flag("--topo-order", "keep each line of history together", |s| {
        s.order = Some(Order::Lines)
    }),
    Opt::flag("--date-order", "sort by date", |s| {
        s.order = Some(Order::Date)
    }),
    Opt::optional("--color", "WHEN", "always, never or auto", |s, when| {
        set(&mut s.color, When::of_option(when)?)
    }),
    Opt::flag("--no-color", "", |s| s.color = Some(When::Never)),
];

/// For each commit, a bit for each branch that has it.
type Reach = HashMap<Id, u32>;

fn tips(
    repo: &Repo,
    settings: &Settings,
    mut names: Vec<Vec<u8>>,
    current: Option<&[u8]>,
) -> Result<Vec<Tip>> {
    let shows_local = settings.lists_all
        || names.len() <= usize::from(settings.only_topics) && !settings.only_remotes;
    for (folder, is_wanted) in [
        ("refs/heads/", shows_local),
        ("refs/remotes/", settings.lists_all || settings.only_remotes),
    ] {
        if is_wanted {
            names.extend(
                repo.refs
                    .list(folder.as_bytes())?
                    .iter()
                    .map(|branch| without_category(&branch.name).to_vec()),
            );
        }
    }
    names.extend(
        current
            .filter(|_| settings.adds_current)
            .map(<[u8]>::to_vec),
    );
    let mut seen = HashSet::default();
    names.retain(|name| seen.insert(name.clone()));
    if names.len() > MAX_BRANCHES {
        repo.note(format!(
            "warning: ignoring all but the first {MAX_BRANCHES} branches"
        ))?;
    }
    names
        .iter()
        .take(MAX_BRANCHES)
        .map(|name| Ok(Tip::shown(repo.require(name, ObjectKind::Commit)?, name)))
        .collect()
}

/// The commits down to where all branches meet, and `more` further ones.
fn explore(repo: &Repo, tips: &[Tip], mut more: usize) -> Result<(Buffer<Rc<Commit>>, Reach)> {
    let all = (1 << tips.len()) - 1;
    let mut reach = Reach::default();
    let mut commits = Buffer::new();
    let mut queue = Queue::default();
    let mut arrivals: Vec<_> = tips
        .iter()
        .enumerate()
        .map(|(at, tip)| (tip.id, 1 << at))
        .collect();
    loop {
        for (id, branches) in arrivals.drain(..) {
            let known = reach.entry(id).or_default();
            if *known & branches != branches {
                let commit = repo.commit(id)?;
                if *known == 0 {
                    commits.push_owning(48, commit.clone())?;
                }
                *known |= branches;
                queue.push(commit);
            }
        }
        let is_open = queue.iter().any(|commit| reach[&commit.id] != all);
        let Some(commit) = queue.pop().filter(|_| is_open || more > 0) else {
            break;
        };
        more -= usize::from(!is_open);
        arrivals.extend(
            commit
                .parents
                .iter()
                .map(|&parent| (parent, reach[&commit.id])),
        );
    }
    commits.reverse();
    sort_by(&mut commits, |a, b| b.seconds.cmp(&a.seconds))?;
    Ok((commits, reach))
}

/// Names such as `main~2^2`, each as its start and a number of generations.
#[derive(Default)]
struct Names(HashMap<Id, (Vec<u8>, usize)>);

impl Names {
    fn of(tips: &[Tip], commits: &[Rc<Commit>]) -> Result<Self> {
        let mut names = Self::default();
        for tip in tips {
            names.0.entry(tip.id).or_insert((tip.name.clone(), 0));
        }
        let by_id: HashMap<Id, &Rc<Commit>> =
            commits.iter().map(|commit| (commit.id, commit)).collect();
        for commit in commits {
            names.name_first_parents(commit.id, &by_id)?;
        }
        for commit in commits {
            let Some(name) = names.get(commit.id) else {
                continue;
            };
            for (position, &parent) in commit.parents.iter().enumerate().skip(1) {
                names
                    .0
                    .entry(parent)
                    .or_insert((bytes![name, format!("^{}", position + 1)], 0));
                names.name_first_parents(parent, &by_id)?;
            }
        }
        Ok(names)
    }

    fn name_first_parents(&mut self, mut id: Id, commits: &HashMap<Id, &Rc<Commit>>) -> Result<()> {
        while let Some((start, generations)) = self.0.get(&id).cloned()
            && let Some(&parent) = commits.get(&id).and_then(|commit| commit.parents.first())
            && !self.0.contains_key(&parent)
        {
            tick()?;
            self.0.insert(parent, (start, generations + 1));
            id = parent;
        }
        Ok(())
    }

    fn get(&self, id: Id) -> Option<Vec<u8>> {
        Some(match self.0.get(&id)? {
            (start, 0) => start.clone(),
            (start, 1) => bytes![start, "^"],
            (start, generations) => bytes![start, format!("~{generations}")],
        })
    }
}

fn title(commit: &Commit) -> Vec<u8> {
    let subject = commit.subject();
    subject
        .strip_prefix(b"[PATCH] ")
        .unwrap_or(&subject)
        .to_vec()
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let out = &repo.cx.out;
    let head = repo.refs.head()?;
    let tips = tips(repo, &settings, args.all(), head.branch_name())?;
    let current = tips
        .iter()
        .rposition(|tip| Some(&tip.name[..]) == head.branch_name());
    let palette = Palette::new(repo, "showbranch", settings.color)?;
    let mark = |at: usize, sign: &str| {
        let weight = if at / COLORS.len() % 2 == 1 {
            "bold "
        } else {
            ""
        };
        Ok::<_, Error>(
            palette
                .get(
                    "showbranch.column",
                    &format!("{weight}{}", COLORS[at % COLORS.len()]),
                )?
                .tint(sign),
        )
    };
    for (at, tip) in tips
        .iter()
        .enumerate()
        .filter(|_| tips.len() > 1 || settings.only_list)
    {
        let start = match (settings.only_list, current == Some(at)) {
            (true, true) => b"*".to_vec(),
            (true, false) => b" ".to_vec(),
            (false, is_current) => bytes![
                " ".repeat(at),
                mark(at, if is_current { "*" } else { "!" })?
            ],
        };
        out.line(&bytes![
            start,
            " [",
            tip.name,
            "] ",
            title(&*repo.commit(tip.id)?)
        ])?;
    }
    if settings.only_list {
        return Ok(());
    }
    if tips.len() > 1 {
        writeln!(out, "{}", "-".repeat(tips.len()))?;
    }
    let (commits, reach) = explore(repo, &tips, settings.more)?;
    let _tables = Lease::new(300 * commits.len())?;
    let parents: HashMap<Id, &[Id]> = commits
        .iter()
        .map(|commit| (commit.id, &commit.parents[..]))
        .collect();
    let commits = children_first(
        &commits,
        |id| parents[&id],
        settings.order.unwrap_or(Order::Lines),
    )?;
    let names = Names::of(&tips, &commits)?;
    let mut shown_common = 0;
    for commit in commits.iter() {
        let branches = reach[&commit.id];
        let is_common = branches.count_ones() as usize == tips.len();
        let is_merge = commit.parents.len() > 1;
        let is_private_merge =
            is_merge && branches.count_ones() == 1 && tips.iter().all(|tip| tip.id != commit.id);
        if !is_common
            && (settings.only_topics && branches & 1 == 1
                || is_private_merge && !settings.is_sparse)
        {
            continue;
        }
        let mut line = Vec::new();
        for at in (0..tips.len()).filter(|_| tips.len() > 1) {
            line.extend(match () {
                _ if branches >> at & 1 == 0 => b" ".to_vec(),
                _ if is_merge => mark(at, "-")?,
                _ => mark(at, if current == Some(at) { "*" } else { "+" })?,
            });
        }
        line.extend((tips.len() > 1).then_some(b' '));
        if !settings.hides_names {
            let name = names.get(commit.id).filter(|_| !settings.uses_ids);
            line.extend(bytes![
                "[",
                name.unwrap_or(repo.short(commit.id)?.into()),
                "] "
            ]);
        }
        out.line(&bytes![line, title(commit)])?;
        shown_common += usize::from(is_common || shown_common > 0);
        if shown_common > settings.more {
            break;
        }
    }
    Ok(())
}
