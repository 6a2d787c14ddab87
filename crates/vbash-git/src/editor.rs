//! Editors. One that a variable names runs in the virtual shell, and one from a config file never does.

use crate::prelude::*;

pub enum Editor {
    /// `true` or `:`, which leaves the text as it is.
    Accepts,
    Command(Vec<u8>),
}

impl Editor {
    fn named(command: &[u8]) -> Self {
        match command {
            b"true" | b":" | b"/bin/true" | b"/usr/bin/true" => Self::Accepts,
            _ => Self::Command(command.to_vec()),
        }
    }

    fn chosen(repo: &Repo, variable: &str, key: &str) -> Option<Option<Self>> {
        if let Some(command) = repo.cx.var(variable) {
            return Some(Some(Self::named(&command)));
        }
        let configured = Self::named(repo.config.get(key)?);
        Some(matches!(configured, Self::Accepts).then_some(configured))
    }

    pub fn for_messages(repo: &Repo) -> Option<Self> {
        Self::chosen(repo, "GIT_EDITOR", "core.editor").unwrap_or_else(|| {
            // These mostly name an editor for a terminal.
            let usual = Self::named(&repo.cx.var("VISUAL").or(repo.cx.var("EDITOR"))?);
            matches!(usual, Self::Accepts).then_some(usual)
        })
    }

    pub fn for_todo_lists(repo: &Repo) -> Option<Self> {
        Self::chosen(repo, "GIT_SEQUENCE_EDITOR", "sequence.editor")
            .unwrap_or_else(|| Self::for_messages(repo))
    }

    /// What it makes of `text`. The file lies outside `.git`, where no other command may write.
    pub fn edit(&self, cx: &Context, name: &str, text: &[u8]) -> Result<Buffer> {
        let Self::Command(command) = self else {
            return Buffer::adopt(text.to_vec());
        };
        let temporary = cx.var("TMPDIR").unwrap_or(b"/tmp".into());
        let folder = bytes![temporary, format!("/git-editor-{}", cx.pid())];
        let file = bytes![folder, "/", name];
        cx.create_dir(&folder, 0o700).context(|| folder.as_bstr())?;
        let edit = || {
            cx.write_file(&file, text)?;
            let script = bytes![command, " \"$@\""];
            let argv = vec![
                "sh".into(),
                "-c".into(),
                script,
                command.clone(),
                file.clone(),
            ];
            if cx.run(argv)?.code() != 0 {
                return Err(error!(
                    "There was a problem with the editor '{}'.",
                    command.as_bstr()
                ));
            }
            cx.read_file(&file)
        };
        let edited = edit();
        vbash_kernel::without_stopping(|| cx.remove_all(&folder)).optional()?;
        edited
    }
}

impl Repo<'_> {
    /// A message that git would show in an editor, without its comments. With no editor it stands.
    pub fn edited_message(&self, text: &[u8]) -> Result<Buffer> {
        let editor = Editor::for_messages(self).unwrap_or(Editor::Accepts);
        let edited = editor.edit(self.cx, "COMMIT_EDITMSG", text)?;
        crate::message::tidy(&edited, true)
    }
}
