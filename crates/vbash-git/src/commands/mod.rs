//! The subcommands.

mod add;
mod apply;
mod blame;
mod branch;
mod cat_file;
mod check_ignore;
mod checkout;
mod clean;
mod clone;
mod commit;
mod config;
mod diff;
mod grep;
mod init;
mod log;
mod ls_files;
mod ls_tree;
mod merge;
mod merge_base;
mod mv;
mod rebase;
mod references;
mod remote;
mod reset;
mod restore;
mod rev_list;
mod rev_parse;
mod rm;
mod show;
mod stash;
mod status;
mod tag;

use crate::cli::Subcommand;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[
    &add::ADD,
    &apply::APPLY,
    &blame::BLAME,
    &branch::BRANCH,
    &cat_file::CAT_FILE,
    &check_ignore::CHECK_IGNORE,
    &checkout::CHECKOUT,
    &merge::CHERRY_PICK,
    &clean::CLEAN,
    &clone::CLONE,
    &commit::COMMIT,
    &config::CONFIG,
    &diff::DIFF,
    &references::FOR_EACH_REF,
    &grep::GREP,
    &cat_file::HASH_OBJECT,
    &init::INIT,
    &log::LOG,
    &ls_files::LS_FILES,
    &ls_tree::LS_TREE,
    &merge::MERGE,
    &merge_base::MERGE_BASE,
    &mv::MV,
    &rebase::REBASE,
    &log::REFLOG,
    &remote::REMOTE,
    &reset::RESET,
    &restore::RESTORE,
    &rev_list::REV_LIST,
    &rev_parse::REV_PARSE,
    &merge::REVERT,
    &rm::RM,
    &rev_list::SHORTLOG,
    &show::SHOW,
    &references::SHOW_REF,
    &stash::STASH,
    &status::STATUS,
    &checkout::SWITCH,
    &references::SYMBOLIC_REF,
    &tag::TAG,
];
