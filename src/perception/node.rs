use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use r2r::{
    autonomous_ai::srv::Capture,
    sensor_msgs::msg::{CompressedImage, Image},
    std_msgs::msg::{self as std_msgs, Header},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tracing::{info, warn};

use super::frame::Frame;
use crate::{
    config::perception::PerceptionSettings,
    ros::{self, CAMERA_PROBLEM_TOPIC, CAPTURE_SERVICE, Node, Started, qos, respond},
};

const HEARTBEAT: Duration = Duration::from_millis(500);

struct Arrival {
    frame: Frame,
    header: Header,
    at: Instant,
}

struct Perception {
    node: Node,
    settings: watch::Receiver<Arc<PerceptionSettings>>,
    latest: watch::Sender<Option<Arc<Arrival>>>,
}

pub async fn run(
    Started { node, settings, shutdown, .. }: Started<PerceptionSettings>,
) -> Result<()> {
    let perception = Perception { node, settings, latest: watch::Sender::new(None) };
    let work =
        async { tokio::try_join!(perception.receive(), perception.serve(), perception.report()) };
    shutdown.run_until_cancelled(work).await.transpose().map(drop)
}

impl Perception {
    async fn receive(&self) -> Result<()> {
        let Some(topic) = self.settings.borrow().camera_topic.clone() else { return Ok(()) };
        let latest = self.latest.clone();
        let keep = move |frame, header| {
            latest.send_replace(Some(Arc::new(Arrival { frame, header, at: Instant::now() })));
        };
        let keep_raw = keep.clone();
        let on_raw = move |Image { header, encoding, width, height, step, data, .. }| {
            keep_raw(Frame::Raw { encoding, width, height, step, data }, header);
        };
        let on_compressed =
            move |CompressedImage { header, data, .. }| keep(Frame::Compressed(data), header);
        tokio::try_join!(
            self.node.follow(&topic, "sensor_msgs/msg/Image", on_raw),
            self.node.follow(&topic, "sensor_msgs/msg/CompressedImage", on_compressed),
        )
        .map(drop)
    }

    async fn serve(&self) -> Result<Infallible> {
        let pictures =
            self.node.publisher("perception/composite/compressed", qos::latched(1)).await?;
        let mut requests = self.node.service::<Capture::Service>(CAPTURE_SERVICE).await?;
        while let Some(request) = requests.recv().await {
            match self.capture(request.message.max_age).await {
                Ok(picture) => {
                    respond(
                        request,
                        Capture::Response { jpeg: picture.data.clone(), error: String::new() },
                    );
                    pictures.send(&picture);
                }
                Err(failure) => {
                    respond(
                        request,
                        Capture::Response {
                            jpeg: Vec::new(),
                            error: ros::string(&format!("{failure:#}")),
                        },
                    );
                }
            }
        }
        bail!("The ROS thread has stopped")
    }

    async fn capture(&self, max_age_seconds: f64) -> Result<CompressedImage> {
        let asked = Instant::now();
        if let Some(problem) = self.problem().await? {
            bail!(problem);
        }
        let settings = self.settings.borrow().clone();
        let mut latest = self.latest.subscribe();
        let is_fresh = |arrival: &Arc<Arrival>| {
            asked.duration_since(arrival.at).as_secs_f64() <= max_age_seconds
        };
        let fresh = timeout(
            settings.camera_timeout,
            latest.wait_for(|latest| latest.as_ref().is_some_and(is_fresh)),
        );
        let arrival = (fresh.await.ok().and_then(|latest| latest.ok()?.clone()))
            .context("The camera has stopped sending frames. Check its driver.")?;
        Ok(CompressedImage {
            header: arrival.header.clone(),
            format: "jpeg".into(),
            data: arrival
                .frame
                .to_jpeg(settings.picture_size)
                .context("The camera cannot be read")?,
        })
    }

    /// Why no picture can be had, with the cure.
    async fn problem(&self) -> Result<Option<String>> {
        let settings = self.settings.borrow().clone();
        let Some(topic) = &settings.camera_topic else {
            return Ok(Some("This robot has no camera: camera.topic is empty.".into()));
        };
        let silence = self.latest.borrow().as_ref().map(|arrival| arrival.at.elapsed());
        if silence.is_some_and(|silence| silence <= settings.camera_timeout) {
            return Ok(None);
        }
        let name = self.node.resolve(topic)?;
        Ok(Some(match self.node.publishers(topic).await?.as_slice() {
            [] => format!("No camera publishes on {name}. Start its driver, or set camera.topic."),
            [(other, _), ..] if !other.ends_with("Image") => {
                format!("{name} carries {other}, not images. Set camera.topic.")
            }
            _ => format!(
                "A camera is on {name}, but no frames arrive. If it is running, DDS may be losing large \
                 best-effort frames: make its publisher reliable, or set camera.topic to its compressed topic."
            ),
        }))
    }

    async fn report(&self) -> Result<Infallible> {
        let problems = self.node.publisher(CAMERA_PROBLEM_TOPIC, qos::latched(1)).await?;
        let started = Instant::now();
        let mut logged = None;
        loop {
            let problem = self.problem().await?;
            if problem.is_none() || started.elapsed() > ros::DISCOVERY {
                problems.send(&std_msgs::String { data: problem.clone().unwrap_or_default() });
            }
            if problem != logged && started.elapsed() > ros::DISCOVERY * 2 {
                match &problem {
                    Some(problem) => warn!("{problem}"),
                    None => info!("The camera is sending frames."),
                }
                logged.clone_from(&problem);
            }
            let mut latest = self.latest.subscribe();
            tokio::select! {
                () = sleep(HEARTBEAT) => {}
                _ = latest.changed(), if problem.is_some() => {}
            }
        }
    }
}
