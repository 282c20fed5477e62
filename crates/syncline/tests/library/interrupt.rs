//! Stopping a call. An observer requests the stop, so it always comes at the same point.

use syncline::{
    Activity, Error, Export, Interrupt, Interrupted, Message, Observer, Options, Progress, Query, Recording,
};

use crate::{open, sample};

struct StopAt(Activity, Interrupt);

impl Observer for StopAt {
    fn notice(&self, _: &Message) {}

    fn begin(&self, activity: Activity) -> Progress {
        if activity == self.0 {
            self.1.request();
        }
        Box::new(|_, _| {})
    }
}

fn stopping_at(activity: Activity) -> (Interrupt, Options) {
    let interrupt = Interrupt::default();
    (interrupt.clone(), Options::new().observer(StopAt(activity, interrupt)))
}

#[test]
fn aligning_stops_at_its_next_read() {
    let (interrupt, options) = stopping_at(Activity::Aligning);
    let mut inner = None;
    let outcome = interrupt.run(|| inner = Some(Recording::open(&[sample("ptp-slew")], &options)));
    assert_eq!(outcome, Err(Interrupted));
    assert!(inner.unwrap().unwrap_err().to_string().contains("interrupted"));
}

#[test]
fn an_error_from_the_visitor_ends_the_pass_and_comes_back_as_it_is() {
    let (events, mut calls) = (open("ptp-slew").events(&Query::default()).unwrap(), 0);
    let refuse = |_| {
        calls += 1;
        Err(Box::<dyn std::error::Error>::from("enough"))
    };
    let error = events.visit_rows(None, |rows| rows.len(), refuse).unwrap_err();
    assert_eq!((error.to_string(), calls), ("enough".into(), 1));
}

#[test]
fn a_visitor_gets_no_more_rows_once_the_work_is_stopped() {
    let (events, interrupt, mut calls) =
        (open("ptp-slew").events(&Query::default()).unwrap(), Interrupt::default(), 0);
    let stop = |_| {
        calls += 1;
        interrupt.request();
        Ok::<_, Error>(())
    };
    assert!(interrupt.run(|| events.visit_rows(None, |rows| rows.len(), stop)).is_err());
    assert_eq!(calls, 1);
}

#[test]
fn a_stopped_export_leaves_no_file_and_the_recording_still_works() {
    let (interrupt, options) = stopping_at(Activity::Exporting);
    let recording = Recording::open(&[sample("lttng-ctf2")], &options).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let export = Export::new(folder.path().join("all.pftrace"), None).unwrap();
    let write = || recording.export(&export, &Query::default());
    assert!(matches!(interrupt.run(write).map_err(Error::from), Err(Error::Interrupted)));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    let events: u64 = recording.alignment().inputs.iter().map(|input| input.survey.events).sum();
    assert_eq!(write().unwrap().events, events);
}
