//! Signs of life during long work. They go to standard error, and only if that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work` beside a spinner, which becomes a bar if `work` gives it a length.
pub fn show<T>(activity: &'static str, work: impl FnOnce(&ProgressBar) -> T) -> T {
    let bar = ProgressBar::hidden().with_message(activity);
    if !io::stderr().is_terminal() {
        return work(&bar);
    }
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let bar = &bar;
        scope.spawn(move || {
            let mut wait = PATIENCE;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let template = if bar.length().is_some() {
                    "{msg} {wide_bar} {percent}%"
                } else {
                    "{spinner} {msg} {elapsed}"
                };
                bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
                if wait == PATIENCE {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                bar.tick();
                wait = TICK;
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work(bar)
    })
}

/// What [`Timeline::with_progress`](syncline_timeline::Timeline::with_progress) takes.
pub fn of_blocks(bar: &ProgressBar) -> impl Fn(usize, usize) + Send + Sync + use<> {
    let bar = bar.clone();
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}
