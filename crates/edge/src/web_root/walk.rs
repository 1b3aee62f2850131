//! Lists the scripts that the web root serves.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use super::WebRoot;
use super::folder::{is_hidden, is_private};

/// The `.js` and `.mjs` files of a web root.
#[derive(Default)]
pub struct Scripts {
    /// Each by its real path.
    pub files: Vec<(PathBuf, Metadata)>,
    /// Whether there were too many entries to look at all.
    pub is_cut_short: bool,
}

impl WebRoot {
    /// Looks at up to `max_entries` files and folders, those nearest the top first, and leaves out
    /// `node_modules`. It blocks.
    ///
    /// It follows no link below the root. One that may be served leads to a file that is found under
    /// its own name.
    pub fn scripts(&self, max_entries: usize) -> io::Result<Scripts> {
        let root = self.root.canonicalize()?;
        let (mut scripts, mut folders) = (Scripts::default(), VecDeque::from([root.clone()]));
        let mut count = 0;
        while let Some(folder) = folders.pop_front() {
            // What cannot be read is not served either, or is being replaced.
            for entry in folder.read_dir().into_iter().flatten().map_while(Result::ok) {
                count += 1;
                if count > max_entries {
                    return Ok(Scripts { is_cut_short: true, ..scripts });
                }
                let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
                let is_wanted =
                    kind.is_dir() && name != "node_modules" || kind.is_file() && is_script(&name);
                if !is_wanted || is_hidden(Path::new(&name)) {
                    continue;
                }
                let path = entry.path();
                if is_private(&path, &root, &self.private) {
                    continue;
                }
                if kind.is_dir() {
                    folders.push_back(path);
                } else if let Ok(metadata) = entry.metadata() {
                    scripts.files.push((path, metadata));
                }
            }
        }
        Ok(scripts)
    }
}

fn is_script(name: &OsStr) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension == "js" || extension == "mjs")
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn it_lists_only_what_is_served_and_the_top_first() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().canonicalize().unwrap().join("site");
        let unlisted = ["a.css", ".b.js", ".git/c.js", "node_modules/d.js", "data/e.js", "../f.js"];
        for name in ["top.js", "a/b/deep.mjs"].iter().chain(&unlisted) {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), "").unwrap();
        }
        symlink("../f.js", root.join("out.js")).unwrap();
        symlink(".", root.join("loop")).unwrap();
        let web_root = WebRoot::open(root.clone(), &[root.join("data")]).unwrap();
        let list = |max_entries| {
            let Scripts { files, is_cut_short } = web_root.scripts(max_entries).unwrap();
            (files.into_iter().map(|(path, _)| path).collect::<Vec<_>>(), is_cut_short)
        };
        assert_eq!(list(11), (vec![root.join("top.js"), root.join("a/b/deep.mjs")], false));
        assert_eq!(list(10), (vec![root.join("top.js")], true));
    }
}
