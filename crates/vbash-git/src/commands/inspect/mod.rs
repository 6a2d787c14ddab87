//! The subcommands that show what a repository holds.

mod blame;
mod cat_file;
mod check_ignore;
mod diff;
mod grep;
pub mod log;
mod ls_files;
mod ls_tree;
mod merge_base;
mod references;
mod rev_list;
mod rev_parse;
mod show;
pub mod status;

use crate::cli::Subcommand;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[
    &blame::BLAME,
    &cat_file::CAT_FILE,
    &check_ignore::CHECK_IGNORE,
    &diff::DIFF,
    &references::FOR_EACH_REF,
    &grep::GREP,
    &cat_file::HASH_OBJECT,
    &log::LOG,
    &ls_files::LS_FILES,
    &ls_tree::LS_TREE,
    &merge_base::MERGE_BASE,
    &log::REFLOG,
    &rev_list::REV_LIST,
    &rev_parse::REV_PARSE,
    &rev_list::SHORTLOG,
    &show::SHOW,
    &references::SHOW_REF,
    &status::STATUS,
    &references::SYMBOLIC_REF,
];
