use fastrand::Rng;
use syncline_align::{Basis, Options, align};
use syncline_event::{Domain, Format, Input, WallOffset};
use syncline_sim::{MS, SECOND, Script, US};

use crate::judge::{judge, places};
use crate::workload::{about, monotonic};

/// A machine's packets, at their true times: whether it was sent, and its sequence number.
struct Node {
    name: &'static str,
    clock: fn(i64) -> i64,
    packets: Vec<(i64, bool, i64)>,
}

impl Node {
    fn new(name: &'static str, clock: fn(i64) -> i64) -> Self {
        Self { name, clock, packets: Vec::new() }
    }

    fn input(&mut self) -> Input {
        let mut about = about(Format::Ctf, Domain::Kernel, monotonic(), self.name, None);
        about.declared.wall_offsets.push(WallOffset {
            nanoseconds: 3 * SECOND - (self.clock)(0),
            measured_at: None,
            origin: "CTF",
        });
        let mut script = Script::new(self.name, about);
        self.packets.sort_unstable();
        for &(time, sent, seq) in &self.packets {
            let name = if sent { "inet_sock_local_out" } else { "inet_sock_local_in" };
            script
                .event((self.clock)(time), Some(0), None, name)
                .int("seq", seq)
                .int("ack_seq", 1)
                .int("flags", 0);
        }
        script.input()
    }
}

/// Every tenth segment is lost and sent again 200 ms later, and every seventh arrives twice.
fn talk(nodes: &mut [Node], ends: [usize; 2], latency: i64, first_seq: i64) {
    let mut rng = Rng::with_seed(first_seq as u64);
    for number in 0..600 {
        let (from, to, seq) = (ends[number as usize % 2], ends[1 - number as usize % 2], first_seq + number);
        let mut time = number * 5 * MS + rng.i64(0..MS);
        nodes[from].packets.push((time, true, seq));
        if number % 10 == 0 {
            time += 200 * MS;
            nodes[from].packets.push((time, true, seq));
        }
        nodes[to].packets.push((time + latency + rng.i64(0..latency), false, seq));
        nodes[to].packets.extend((number % 7 == 0).then_some((time + 50 * MS, false, seq)));
    }
}

#[test]
fn three_machines_take_the_tightest_path_despite_retransmissions() {
    let mut nodes = [
        Node::new("a", |time| time),
        Node::new("b", |time| time + time / 9_000 + 40 * SECOND),
        Node::new("c", |time| time - time / 7_000 + 9 * SECOND),
    ];
    talk(&mut nodes, [0, 1], 50 * US, 1_000);
    talk(&mut nodes, [1, 2], 50 * US, 2_000);
    talk(&mut nodes, [0, 2], 9 * MS, 3_000);
    let inputs = nodes.each_mut().map(Node::input);
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    let figures = judge(&places(&inputs, &alignment, 2), nodes[2].packets.iter().map(|packet| packet.0));
    assert!(figures.median_bound < 200_000, "{figures:?}");
    assert_eq!((alignment.inputs[2].finding.via, alignment.machines.len()), (Some(1), 3));
}

#[test]
fn machines_with_no_shared_packets_fall_back_to_their_wall_clocks_with_no_bound() {
    let mut nodes = [Node::new("a", |time| time), Node::new("b", |time| time + 40 * SECOND)];
    nodes[0].packets = vec![(0, true, 1), (SECOND, true, 2)];
    nodes[1].packets = vec![(MS, true, 3)];
    let inputs = nodes.each_mut().map(Node::input);
    let alignment = align(&inputs, &Options::default()).unwrap();
    let [placed] = places(&inputs, &alignment, 1)[..] else { panic!() };
    assert_eq!((placed.time.0, placed.error, alignment.inputs[1].finding.basis), (MS, None, Basis::Assumed));
}
