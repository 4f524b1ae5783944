//! The small files that nodes keep, and where they keep them.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use atomic_write_file::{AtomicWriteFile, unix::OpenOptionsExt as _};
use serde::{Serialize, de::DeserializeOwned};

/// The folder for the data of the robot in `namespace`, unless the user `chose` one.
pub fn data_dir(chosen: &str, namespace: &str) -> Result<PathBuf> {
    if !chosen.is_empty() {
        return locate(chosen);
    }

    // No namespace holds a dot or a hyphen, so no two robots share a folder.
    let folder = match namespace.trim_matches('/') {
        "" => "no-namespace".into(),
        namespace => namespace.replace('/', "."),
    };
    Ok(ros_home()?.join("autonomous_ai").join(folder))
}

pub fn ros_home() -> Result<PathBuf> {
    let chosen = env::var("ROS_HOME").ok().filter(|home| !home.is_empty());
    locate(chosen.as_deref().unwrap_or("~/.ros"))
}

/// A file that needs no disk, and outlasts its process but not a reboot. Each `owner` has its own.
pub fn in_memory(name: &str, owner: impl Hash) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (rustix::process::getuid(), owner).hash(&mut hasher);
    format!("/dev/shm/autonomous_ai-{:016x}-{name}", hasher.finish()).into()
}

/// The path that the user means, which may begin with `~/` or `package://name/`.
pub fn locate(path: &str) -> Result<PathBuf> {
    if let Some(in_home) = path.strip_prefix("~/") {
        return Ok(env::home_dir().context("There is no home folder; set data_dir")?.join(in_home));
    }
    let Some(in_share) = path.strip_prefix("package://") else {
        return Ok(path.into());
    };
    env::split_paths(&env::var_os("AMENT_PREFIX_PATH").unwrap_or_default())
        .map(|prefix| prefix.join("share").join(in_share))
        .find(|path| path.exists())
        .with_context(|| format!("{path} is in no sourced workspace"))
}

/// A text file of the user's, as any editor saves it.
pub fn read_text(path: &Path, max_bytes: usize) -> Result<String> {
    ensure!(
        fs::metadata(path)?.len() <= max_bytes as u64,
        "it is larger than {} KiB",
        max_bytes >> 10
    );
    let text = String::from_utf8(fs::read(path)?).ok().filter(|text| !text.contains('\0'));
    let text = text.context("it must be saved as UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().into())
}

/// The files in a folder of the user's that have one of `extensions`, sorted, and without hidden ones.
pub fn list(folder: &Path, extensions: &[&str], max_files: usize) -> Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        !stem(path).starts_with('.')
            && extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted))
    });
    paths.sort();
    ensure!(paths.len() <= max_files, "it has more than {max_files} files");
    Ok(paths)
}

/// A file's name without its extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// `None` when there is no such file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => parse_json(&bytes.with_context(|| format!("Cannot read {}", path.display()))?)
            .with_context(|| format!("{} is damaged; correct or delete it", path.display())),
    }
}

/// Also after an editor has put a byte order mark first.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &serde_json::to_vec_pretty(value)?)
}

/// Only its owner can read it. After a crash or a power cut, it holds the old bytes or the new ones.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| Ok(file.write_all(bytes)?))
        .with_context(|| format!("Cannot write {}", path.display()))
}

/// As [`write`]. The file has no name until `fill` is done, so an interruption leaves no copy.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut fs::File) -> Result<()>) -> Result<()> {
    fs::create_dir_all(path.parent().context("it is in no folder")?)?;
    let mut file = AtomicWriteFile::options().mode(0o600).preserve_mode(false).open(path)?;
    fill(&mut file)?;
    Ok(file.commit()?)
}

/// It need not exist.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("Cannot remove {}", path.display())),
    }
}

/// Removes what is named as a temporary file is: `prefix`, then six random letters and digits.
pub fn remove_leftovers(folder: &Path, prefix: &str) -> Result<()> {
    let is_random =
        |rest: &str| rest.len() == 6 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().strip_prefix(prefix).is_some_and(is_random) {
            continue;
        }
        match entry.path() {
            path if path.is_dir() => fs::remove_dir_all(&path)
                .with_context(|| format!("Cannot remove {}", path.display()))?,
            path => remove(&path)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_number_comes_back_to_its_last_digit() {
        let (folder, number) = (tempfile::tempdir().unwrap(), -2.1369451527548e-17);
        let file = folder.path().join("number.json");
        write_json(&file, &number).unwrap();
        assert_eq!(read_json(&file).unwrap(), Some(number));
    }

    #[test]
    fn a_file_is_private_and_has_no_name_while_it_is_written() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, "old").unwrap();
        let count_files = |_: &mut fs::File| {
            assert_eq!(fs::read_dir(folder.path())?.count(), 1);
            Ok(())
        };
        write_with(&file, count_files).unwrap();
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
