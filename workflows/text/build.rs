//! Reads `locales/`, which has a folder for each language. It embeds every catalogue, and declares
//! a struct for each English message, so that `text!` compiles only with that message's arguments.

#[path = "src/syntax.rs"]
mod syntax;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=locales");
    let (mut catalogues, mut messages) = (String::new(), String::new());
    for folder in sorted(Path::new("locales"))?.into_iter().filter(|path| path.is_dir()) {
        let code = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut source = String::new();
        for file in sorted(&folder)?.iter().filter(|it| it.extension() == Some("ftl".as_ref())) {
            let text = fs::read_to_string(file)?;
            let found =
                syntax::messages(&text).map_err(|it| format!("{}: {it}", file.display()))?;
            for (id, arguments) in found.iter().filter(|_| code == "en") {
                let fields = String::from_iter(arguments.iter().map(|it| format!("pub {it}: (),")));
                writeln!(messages, "pub struct {id} {{ {fields} }}")?;
            }
            writeln!(source, "{text}")?;
        }
        writeln!(catalogues, "({code:?}, {source:?}),")?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("catalogues.rs"), format!("&[{catalogues}]"))?;
    Ok(fs::write(out.join("messages.rs"), messages)?)
}

fn sorted(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
