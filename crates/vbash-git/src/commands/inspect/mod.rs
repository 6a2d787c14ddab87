//! The subcommands that show what a repository holds.

mod archive;
mod blame;
mod cat_file;
mod check;
mod check_ignore;
mod cherry;
mod count_objects;
mod describe;
mod diff;
mod diff_tree;
mod filters;
mod format_patch;
mod grep;
pub mod log;
mod ls_files;
mod ls_tree;
mod merge_base;
mod no_index;
mod output;
mod references;
mod rev_list;
mod rev_parse;
mod shortlog;
mod show;
mod show_branch;
pub mod status;

use crate::cli::Subcommand;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[
    &archive::ARCHIVE,
    &blame::ANNOTATE,
    &blame::BLAME,
    &cat_file::CAT_FILE,
    &check_ignore::CHECK_IGNORE,
    &check::CHECK_ATTR,
    &check::CHECK_MAILMAP,
    &check::CHECK_REF_FORMAT,
    &check::VAR,
    &cherry::CHERRY,
    &count_objects::COUNT_OBJECTS,
    &describe::DESCRIBE,
    &describe::NAME_REV,
    &diff::DIFF,
    &diff::DIFF_FILES,
    &diff::DIFF_INDEX,
    &diff_tree::DIFF_TREE,
    &format_patch::FORMAT_PATCH,
    &references::FOR_EACH_REF,
    &grep::GREP,
    &cat_file::HASH_OBJECT,
    &log::LOG,
    &ls_files::LS_FILES,
    &ls_tree::LS_TREE,
    &merge_base::MERGE_BASE,
    &log::REFLOG,
    &rev_list::REV_LIST,
    &rev_parse::RevParse,
    &shortlog::SHORTLOG,
    &show::SHOW,
    &show_branch::SHOW_BRANCH,
    &log::WHATCHANGED,
    &filters::GET_TAR_COMMIT_ID,
    &filters::PATCH_ID,
    &filters::STRIPSPACE,
    &references::SHOW_REF,
    &status::STATUS,
    &references::SYMBOLIC_REF,
];
