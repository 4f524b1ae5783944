//! Downloads a model from Hugging Face, whole or not at all.

use std::{
    env,
    fs::{self, File},
    io::{self, IsTerminal, Read, Seek, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use atomic_write_file::AtomicWriteFile;
use finder::folder::{self, CONFIG, FILES, WEIGHTS};
use reqwest::{Client, Method, Response, StatusCode, Url, redirect::Policy};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    digest::Check,
    nouns::Nouns,
    text::TextTower,
    weights::{MAX_CONFIG_BYTES, Weights, require_owl_vit},
};

const HUB: &str = "https://huggingface.co";
const STALL_SECONDS: u64 = 60;
const MAX_REDIRECTS: usize = 10;
const BAR_WIDTH: usize = 25;

pub async fn run(name: &str) -> Result<()> {
    let folder = folder::fetched(name)?;
    let hub = Hub::new(name)?;
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    fs::create_dir_all(&folder).with_context(|| format!("Cannot make {}", folder.display()))?;
    // An open file outlasts its name.
    let earlier: io::Result<Vec<_>> =
        FILES.iter().map(|name| File::open(folder.join(name))).collect();
    let fetched = tokio::select! {
        fetched = hub.fetch_into(&folder) => fetched,
        _ = interrupt.recv() => Err(anyhow!("it was interrupted")),
        _ = terminate.recv() => Err(anyhow!("it was interrupted")),
    };
    // It goes only if it is empty, so an earlier download stays.
    fs::remove_dir(&folder).ok();
    fetched.with_context(|| format!("{name} was not downloaded"))?;

    // Now, so that the robot's first look does not wait for it.
    let prepare = || {
        let weights = Weights::open(&folder)?;
        Nouns::load(&weights, &TextTower::load(&folder, &weights)?)
    };
    if let Err(why) = prepare() {
        match earlier {
            Ok(files) => put_back(files, &folder).context("The earlier model is lost")?,
            Err(_) => fs::remove_dir_all(&folder)?,
        }
        bail!("The finder cannot use {name}: {why:#}");
    }
    Ok(writeln!(io::stdout(), "{name} is ready in {}", folder.display())?)
}

fn put_back(files: Vec<File>, folder: &Path) -> io::Result<()> {
    FILES.iter().zip(files).try_for_each(|(name, mut earlier)| {
        let mut file = AtomicWriteFile::open(folder.join(name))?;
        io::copy(&mut earlier, &mut file).and_then(|_| file.commit())
    })
}

struct Hub {
    files: Url,
    token: Option<String>,
    /// Stays on the hub, since only the hub knows a file's digest.
    asking: Client,
    fetching: Client,
}

impl Hub {
    fn new(name: &str) -> Result<Self> {
        let chosen = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let hub = chosen("HF_ENDPOINT").unwrap_or(HUB.into());
        let files = Url::parse(&format!("{}/{name}/resolve/main/", hub.trim_end_matches('/')))
            .with_context(|| format!("HF_ENDPOINT must be an address such as {HUB}"))?;
        let stall = chosen("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let stall = Duration::from_secs(stall.unwrap_or(STALL_SECONDS));
        let client = |policy| {
            Client::builder().connect_timeout(stall).read_timeout(stall).redirect(policy).build()
        };
        let on_the_hub = Policy::custom(|next| {
            let is_on_hub = next.previous().iter().all(|url| url.origin() == next.url().origin());
            if is_on_hub && next.previous().len() < MAX_REDIRECTS {
                next.follow()
            } else {
                next.stop()
            }
        });
        Ok(Self {
            files,
            token: chosen("HF_TOKEN"),
            asking: client(on_the_hub)?,
            fetching: client(Policy::limited(MAX_REDIRECTS))?,
        })
    }

    /// A file has no name until all have come, so even a power cut leaves no part of one.
    async fn fetch_into(&self, folder: &Path) -> Result<()> {
        let mut arrived = Vec::new();
        for name in FILES {
            arrived.extend(self.fetch(name, &folder.join(name)).await.context(name)?);
        }
        Ok(arrived.into_iter().try_for_each(AtomicWriteFile::commit)?)
    }

    /// None if the file at `path` is already right.
    async fn fetch(&self, name: &str, path: &Path) -> Result<Option<AtomicWriteFile>> {
        let about = self.request(&self.asking, Method::HEAD, name).await?;
        let mut check = Check::from_headers(about.headers())?;
        if verify(path, check.clone()).is_ok() {
            return Ok(None);
        }
        let mut file = AtomicWriteFile::options().read(true).open(path)?;
        let mut response = self.request(&self.fetching, Method::GET, name).await?;
        let mut bar = (name == WEIGHTS).then(Bar::default);
        loop {
            let chunk = match response.chunk().await {
                Ok(Some(chunk)) => chunk,
                Err(error) if error.is_timeout() => bail!("the server stopped sending"),
                // The check tells how much is missing.
                Ok(None) | Err(_) => break,
            };
            check.write_all(&chunk)?;
            file.write_all(&chunk)?;
            if let Some(bar) = &mut bar {
                bar.show(check.taken, check.length);
            }
        }
        check.finish()?;
        if name == CONFIG {
            // Before gigabytes of some other model are fetched.
            let mut config = Vec::new();
            file.rewind()?;
            file.as_file().take(MAX_CONFIG_BYTES as u64).read_to_end(&mut config)?;
            require_owl_vit(&config)?;
        }
        Ok(Some(file))
    }

    async fn request(&self, client: &Client, method: Method, name: &str) -> Result<Response> {
        let mut request = client.request(method, self.files.join(name)?);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.trim());
        }
        let hub = self.files.origin().ascii_serialization();
        let response = request.send().await.map_err(|error| {
            anyhow!("no answer from {hub}: {}", anyhow::Error::from(error).root_cause())
        })?;
        match response.status() {
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
                bail!("{hub} answered {status}. Check the name; a private model needs HF_TOKEN.")
            }
            status if status.as_u16() >= 400 => bail!("{hub} answered {status}. Try again later."),
            _ => Ok(response),
        }
    }
}

fn verify(path: &Path, mut check: Check) -> Result<()> {
    io::copy(&mut File::open(path)?, &mut check)?;
    check.finish()
}

/// Redrawn on a terminal. A log gets a line for each tenth.
#[derive(Default)]
struct Bar {
    percent: Option<u64>,
}

impl Bar {
    fn show(&mut self, done: u64, whole: u64) {
        let percent = done * 100 / whole.max(1);
        if self.percent.replace(percent) == Some(percent) {
            return;
        }
        let filled = "#".repeat(percent as usize * BAR_WIDTH / 100);
        let line =
            format!("[{filled:BAR_WIDTH$}] {percent:3}% of {} MB", whole.div_ceil(1_000_000));
        if io::stderr().is_terminal() {
            eprint!("\r{line}");
        } else if percent.is_multiple_of(10) {
            eprintln!("{line}");
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if self.percent.is_some() && io::stderr().is_terminal() {
            eprintln!();
        }
    }
}
