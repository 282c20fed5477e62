use std::net::Ipv4Addr;

use syncline_event::{
    About, Block, Domain, Event, Input, Packet, ReadError, Segment, Source, Transport, Value,
};
use syncline_latency::{Explanation, Link};
use syncline_sim::state::{RUNNABLE, SLEEPING};
use syncline_sim::{MS, Script, US};

use crate::{Recording, machine, mark, requests};

/// Each event is a segment with 48 bytes of data, and has its sequence number.
struct Capture(Box<dyn Source>);

impl Source for Capture {
    fn about(&self) -> &About {
        self.0.about()
    }

    fn block_count(&self) -> usize {
        self.0.block_count()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        self.0.read_block(index, block)
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        self.0.field(event, index)
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        self.0.write_text(event, out)
    }

    fn packet(&self, event: Event<'_>) -> Option<Packet> {
        let segment =
            Segment { seq: self.integer(event, 0)? as u32, ack: 1, flags: 16, ports: None, length: Some(48) };
        let (source, destination) = (Ipv4Addr::new(10, 0, 0, 1).into(), Ipv4Addr::new(10, 0, 0, 2).into());
        Some(Packet {
            ttl: 64,
            variant: 0,
            direction: None,
            source,
            destination,
            length: 100,
            transport: Transport::Tcp(segment),
            detail: None,
        })
    }
}

fn capture(name: &str, segments: &[(i64, i64)]) -> Input {
    let mut script = Script::user(name);
    script.about.domain = Domain::Capture;
    for &(stamp, seq) in segments {
        script.event(stamp, None, None, "tcp").int("seq", seq);
    }
    let input = script.input();
    Input { source: Box::new(Capture(input.source)), ..input }
}

/// front sends to db, and then so does metrics, with the same length. front's packet arrives first.
fn two_of_one_length(has_captures: bool) -> Explanation {
    let [mut web, mut db] = ["web.dat", "db.dat"].map(Script::kernel);
    web.thread(1, "front").thread(3, "metrics");
    mark(
        web.sched_switch(0, 0, 0, RUNNABLE, 1).sched_switch(0, 1, 0, RUNNABLE, 3),
        10 * US,
        0,
        1,
        "start request 1",
    );
    web.event(100 * US, 0, 1, "net:net_dev_queue").int("len", 114);
    web.event(200 * US, 1, 3, "net:net_dev_queue").int("len", 114);
    web.sched_switch(9 * MS, 0, 1, SLEEPING, 0);
    db.thread(2, "handler").sched_switch(0, 0, 2, SLEEPING, 0);
    db.event(5_000 * US, 0, 0, "irq:softirq_entry").int("vec", 3);
    db.event(5_010 * US, 0, 0, "net:netif_receive_skb").int("len", 100);
    db.sched_waking(5_020 * US, 0, 0, 2, 0).event(5_030 * US, 0, 0, "irq:softirq_exit").int("vec", 3);
    mark(db.sched_switch(5_040 * US, 0, 0, RUNNABLE, 2), 5_100 * US, 0, 2, "finish request 1");
    let mut inputs = vec![web.input(), db.input()];
    if has_captures {
        inputs.push(capture("web.pcap", &[(105 * US, 1_000), (205 * US, 9_000)]));
        inputs.push(capture("db.pcap", &[(5_012 * US, 1_000)]));
    }
    let mut recording = Recording::new(inputs, vec![machine("web", None, &[]), machine("db", None, &[])]);
    recording.alignment.inputs.iter_mut().skip(3).for_each(|input| input.machine = 1);
    recording.explain(requests(), 1).remove(0)
}

#[test]
fn captures_tell_two_packets_of_one_length_apart() {
    let sender = |has_captures| {
        let step = two_of_one_length(has_captures).path.remove(0);
        (step.comm, step.link, step.doubt.is_some_and(|doubt| doubt.starts_with("Several packets")))
    };
    let sends = |bytes| Some(Link::Packet { bytes, to: "db".into() });
    assert_eq!(sender(true), ("front".into(), sends(48), false));
    assert_eq!(sender(false), ("metrics".into(), sends(114), true));
}

/// web's worker asks db. The answer arrives in one batch with a later packet from a third machine.
fn answer_in_a_batch(wakes_sshd: bool) -> Explanation {
    let [mut web, mut db, mut desk] = ["web.dat", "db.dat", "desk.dat"].map(Script::kernel);
    web.thread(1, "worker").thread(2, "sshd");
    mark(web.sched_switch(0, 0, 2, SLEEPING, 1), 10 * US, 0, 1, "start request 1");
    web.event(100 * US, 0, 1, "net:net_dev_queue").int("len", 214);
    web.sched_switch(110 * US, 0, 1, SLEEPING, 0).event(5_000 * US, 0, 0, "irq:softirq_entry").int("vec", 3);
    web.event(5_010 * US, 0, 0, "net:netif_receive_skb").int("len", 311);
    web.event(5_011 * US, 0, 0, "net:netif_receive_skb").int("len", 120);
    web.sched_waking(5_020 * US, 0, 0, 1, 0);
    if wakes_sshd {
        web.sched_waking(5_025 * US, 0, 0, 2, 0);
    }
    web.event(5_030 * US, 0, 0, "irq:softirq_exit").int("vec", 3);
    mark(web.sched_switch(5_040 * US, 0, 0, RUNNABLE, 1), 5_100 * US, 0, 1, "finish request 1");
    db.thread(3, "handler").sched_switch(0, 0, 0, RUNNABLE, 3);
    db.event(200 * US, 0, 3, "net:netif_receive_skb").int("len", 200);
    db.event(4_900 * US, 0, 3, "net:net_dev_queue").int("len", 325);
    desk.thread(4, "ssh").sched_switch(0, 0, 0, RUNNABLE, 4);
    desk.event(4_950 * US, 0, 4, "net:net_dev_queue").int("len", 134);
    let machines = ["web", "db", "desk"].map(|name| machine(name, None, &[]));
    Recording::new([web, db, desk].map(Script::input).into(), machines.into())
        .explain(requests(), 1)
        .remove(0)
}

#[test]
fn the_packets_of_a_batch_wake_their_threads_in_order_or_else_the_last_peer_is_taken() {
    let sender = |wakes_sshd| {
        let path = answer_in_a_batch(wakes_sshd).path;
        let step = path.iter().rfind(|step| matches!(step.link, Some(Link::Packet { .. }))).unwrap();
        (step.comm.clone(), step.doubt.is_some_and(|doubt| doubt.contains("arrived together")))
    };
    assert_eq!(sender(true), ("handler".into(), false));
    assert_eq!(sender(false), ("handler".into(), true));
}
