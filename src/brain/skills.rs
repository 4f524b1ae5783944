//! Named scripts: those that people have taught the robot, and those in the user's files.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use super::{Brain, robot::Robot};
use crate::{files, memory::Skill, text};

const MAX_SKILLS: usize = 100;
const MAX_SOURCE_BYTES: usize = 16 << 10;

/// Each `name.js` in `folder`, described by the comment on its first line.
pub fn load(folder: Option<&str>) -> Result<Vec<Skill>> {
    let Some(folder) = folder else { return Ok(Vec::new()) };
    let load = || {
        let mut paths = fs::read_dir(files::locate(folder)?)?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        let is_hidden = |path: &Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
        };
        paths.retain(|path| {
            !is_hidden(path)
                && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("js"))
        });
        paths.sort();
        ensure!(paths.len() <= MAX_SKILLS, "it has more than {MAX_SKILLS} skills");
        paths
            .iter()
            .map(|path| read(path).with_context(|| path.display().to_string()))
            .collect::<Result<_>>()
    };
    load().with_context(|| format!("Parameter skills_dir, {folder}"))
}

fn read(path: &Path) -> Result<Skill> {
    ensure!(fs::metadata(path)?.len() <= MAX_SOURCE_BYTES as u64, "it is larger than 16 KiB");
    let source = fs::read_to_string(path)?.trim_start_matches('\u{feff}').trim().to_owned();
    let description = source.lines().next().and_then(|line| line.strip_prefix("//"));
    let description =
        description.context("its first line must be a // comment that describes it")?.trim().into();
    Ok(Skill {
        name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
        description,
        source,
    })
}

fn named<'a>(skills: &'a [Skill], name: &str) -> Option<&'a Skill> {
    skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name))
}

impl<R: Robot> Brain<R> {
    pub(super) async fn skill_source(&self, name: String) -> Result<String, String> {
        let skills = [self.supplied_skills.clone(), self.taught_skills().await?].concat();
        let names = || text::listed(skills.iter().map(|skill| &skill.name));
        let skill = named(&skills, &name)
            .ok_or_else(|| format!("There is no skill {name:?}. The skills are: {}.", names()))?;
        Ok(skill.source.clone())
    }

    pub(super) async fn save_skill(&self, skill: Skill) -> Result<(), String> {
        self.require_taught(&skill.name)?;
        if skill.source.len() > MAX_SOURCE_BYTES {
            return Err("A skill may be 16 KiB long. Split it into several.".into());
        }
        let taught = self.taught_skills().await?;
        if taught.len() >= MAX_SKILLS && named(&taught, &skill.name).is_none() {
            return Err(format!("There are {MAX_SKILLS} skills already. Forget one first."));
        }
        self.memory
            .with(move |store| store.save_skill(&skill))
            .await
            .map_err(|failure| format!("{failure:#}"))
    }

    pub(super) async fn forget_skill(&self, name: String) -> Result<(), String> {
        self.require_taught(&name)?;
        self.skill_source(name.clone()).await?;
        self.memory
            .with(move |store| store.forget_skill(&name))
            .await
            .map_err(|failure| format!("{failure:#}"))
    }

    async fn taught_skills(&self) -> Result<Vec<Skill>, String> {
        self.memory.with(|store| store.skills()).await.map_err(|failure| format!("{failure:#}"))
    }

    fn require_taught(&self, name: &str) -> Result<(), String> {
        match named(&self.supplied_skills, name) {
            Some(_) => Err(format!(
                "The skill {name:?} is one of the user's files, which only they can change."
            )),
            None => Ok(()),
        }
    }
}
