use fastrand::Rng;
use jiff::Timestamp;
use syncline_event::{About, Rounding, Source};

use crate::open;

const MS: f64 = 1e6;
const TICKS: [f64; 7] =
    [MS, 4.0 * MS / 3.0, 5.0 * MS / 3.0, 10.0 * MS / 3.0, 4.0 * MS, 10.0 * MS, 15.625 * MS];

fn about(moments: impl IntoIterator<Item = f64>, decimals: usize) -> About {
    about_threads(moments.into_iter().map(|moment| (moment, 1)), decimals)
}

fn about_threads(moments: impl IntoIterator<Item = (f64, usize)>, decimals: usize) -> About {
    let line = |(moment, tid): (f64, usize)| {
        let instant = Timestamp::from_nanosecond(1_686_125_350_000_000_000 + moment as i128).unwrap();
        format!("{instant:.decimals$} tid={tid} up\n")
    };
    open(moments.into_iter().map(line).collect::<String>(), &Default::default()).unwrap().about().clone()
}

fn at_random(random: &mut Rng, lines: usize, mean_gap: f64) -> Vec<f64> {
    let mut now = 0.0;
    let next = |_| {
        now -= mean_gap * (1.0 - random.f64()).ln();
        now
    };
    (0..lines).map(next).collect()
}

fn on_grid(random: &mut Rng, moments: &[f64], tick: f64) -> Vec<f64> {
    let (tick, phase) = (tick * (1.0 + (random.f64() - 0.5) * 1e-3), random.f64() * tick);
    moments.iter().map(|moment| (moment / tick).floor() * tick + phase).collect()
}

fn assert_lags_two_ticks(about: &About, tick: f64, case: impl std::fmt::Debug) {
    let resolution = about.clock.resolution as f64;
    let may_be_sql_servers = (3.3 * MS..3.4 * MS).contains(&tick) && resolution > 2.0 * tick + MS / 2.0;
    let rounding = if may_be_sql_servers { Rounding::Either } else { Rounding::Stale };
    assert_eq!((about.clock.rounding, about.declared.doubt), (rounding, None), "{case:?}");
    assert!((2.0 * tick..2.01 * tick + MS).contains(&resolution), "{case:?}: {resolution}");
}

#[test]
fn a_grid_is_found_at_any_tick_phase_drift_and_density() {
    let mut random = Rng::with_seed(1);
    for tick in TICKS {
        for decimals in [3, 6, 9].into_iter().filter(|&decimals| decimals > 3 || tick > 2.5 * MS) {
            for (lines, mean_gap) in
                [(6000, tick / 10.0), (1500, tick), (200, 20.0 * MS), (100, 20_000.0 * MS)]
            {
                let moments = at_random(&mut random, lines, mean_gap);
                let about = about(on_grid(&mut random, &moments, tick), decimals);
                assert_lags_two_ticks(&about, tick, (tick, decimals, mean_gap));
            }
        }
    }
}

#[test]
fn a_grid_is_found_in_a_few_lines_and_through_steps_and_slews() {
    let mut random = Rng::with_seed(2);
    let few = at_random(&mut random, 8, 100.0 * MS);
    assert_lags_two_ticks(&about(on_grid(&mut random, &few, 4.0 * MS), 6), 4.0 * MS, "few");
    let ticked =
        at_random(&mut random, 15, 100.0 * MS).into_iter().map(|moment| moment - moment % (4.0 * MS));
    let stepped = ticked.enumerate().map(|(line, moment)| moment + (line / 4) as f64 * 1_234_567.0);
    assert_lags_two_ticks(&about(stepped, 6), 4.0 * MS, "few, and three steps");
    let moments = at_random(&mut random, 100, 50.0 * MS);
    let parts: Vec<f64> = (0..20).flat_map(|_| on_grid(&mut random, &moments, 4.0 * MS)).collect();
    assert_lags_two_ticks(&about(parts, 9), 4.0 * MS, "steps");
}

#[test]
fn a_grid_of_several_ticks_lags_by_its_own_step() {
    let mut random = Rng::with_seed(3);
    let moments = at_random(&mut random, 2000, 6.0 * MS);
    for step in [2.0 * MS, 7.0 * MS, 50.0 * MS] {
        assert_lags_two_ticks(&about(on_grid(&mut random, &moments, step), 6), step, step);
    }
}

#[test]
fn a_grid_is_found_in_numbers_of_an_unknown_unit() {
    let mut random = Rng::with_seed(4);
    let moments = at_random(&mut random, 300, 6.0 * MS);
    let line = |moment: &f64| format!("{} up\n", 100_000_000 + *moment as u64 / 1000);
    let log: String = on_grid(&mut random, &moments, 4.0 * MS).iter().map(line).collect();
    let clock = open(log, &Default::default()).unwrap().about().clock.clone();
    assert_eq!((clock.rounding, clock.resolution / 10), (Rounding::Stale, 800));
}

#[test]
fn fresh_readings_are_not_stale() {
    let mut random = Rng::with_seed(5);
    for decimals in [3, 6, 9] {
        let mut logs = Vec::new();
        for mean_gap in [300.0, 0.1 * MS, 4.0 * MS, 1000.0 * MS, 60_000.0 * MS] {
            logs.extend([5, 20, 1000].map(|lines| at_random(&mut random, lines, mean_gap)));
        }
        for period in [MS, 4.0 * MS, 10.0 * MS, 1000.0 * MS, 60_000.0 * MS] {
            for jitter in [8e3, 100e3] {
                let phase = random.f64() * MS;
                logs.push(
                    (0..600).map(|turn| f64::from(turn) * period + phase + random.f64() * jitter).collect(),
                );
            }
        }
        for (index, moments) in logs.into_iter().enumerate() {
            let about = about(moments, decimals);
            assert_eq!(
                (about.clock.rounding, about.declared.doubt),
                (Rounding::Down, None),
                "{decimals}, {index}"
            );
        }
    }
}

#[test]
fn a_periodic_program_with_no_jitter_at_all_reads_a_coarse_clock() {
    let about = about((0..100).map(|turn| f64::from(turn) * 100.001 * MS + 123e3), 6);
    assert_lags_two_ticks(&about, 10.0 * MS, "periodic");
}

#[test]
fn a_cached_time_is_doubted() {
    let mut random = Rng::with_seed(6);
    let readings = at_random(&mut random, 100, 5.0 * MS);
    let moments: Vec<f64> =
        readings.into_iter().flat_map(|reading| vec![reading; random.usize(1..4)]).collect();
    assert!(about(moments.clone(), 6).declared.doubt.is_some());
    assert!(about(moments, 3).declared.doubt.is_none(), "fresh readings often share a millisecond");
}

#[test]
fn a_few_repeats_show_a_cached_time_if_no_other_lines_are_close() {
    let mut random = Rng::with_seed(6);
    let readings =
        Vec::from_iter((0..60).map(|turn| f64::from(turn) * 100.0 * MS + random.f64() * 50.0 * MS));
    for (soonest, is_cached) in [(2.0 * MS, true), (0.005 * MS, false)] {
        let mut moments = [&readings[..], &readings[..4], &[readings[9] + soonest]].concat();
        moments.sort_by(f64::total_cmp);
        assert_eq!(about(moments, 6).declared.doubt.is_some(), is_cached);
    }
}

#[test]
fn one_thread_with_a_coarse_or_cached_time_is_found_among_others() {
    let mut random = Rng::with_seed(7);
    let (fresh, own) = (at_random(&mut random, 3000, MS), at_random(&mut random, 30, 100.0 * MS));
    let together = |own: Vec<f64>| {
        let others = fresh.iter().enumerate().map(|(line, &moment)| (moment, 2 + line % 5));
        let mut lines: Vec<_> = own.into_iter().map(|moment| (moment, 1)).chain(others).collect();
        lines.sort_by(|a, b| a.0.total_cmp(&b.0));
        about_threads(lines, 6)
    };
    assert_lags_two_ticks(&together(on_grid(&mut random, &own, 4.0 * MS)), 4.0 * MS, "coarse");
    assert!(together(own.iter().flat_map(|&moment| [moment; 2]).collect()).declared.doubt.is_some());
    let about = together(own);
    assert_eq!((about.clock.rounding, about.declared.doubt), (Rounding::Down, None));
}

#[test]
fn a_coarse_writer_is_found_by_the_first_word_of_its_lines() {
    let mut random = Rng::with_seed(3);
    let moments = at_random(&mut random, 400, 30.0 * MS);
    for layout in ["- {} - INFO - up", "INFO {} - up", "{}.c:12 up", "level=info service={} msg=up"] {
        let line = |(index, &moment): (usize, &f64)| {
            let (name, tick) = if index % 3 == 0 { ("proxy", 4.0 * MS) } else { ("shop", 1.0) };
            let stamp = 1_686_125_350_000_000_000 + ((moment / tick).floor() * tick) as i128;
            format!("{:.6} {}\n", Timestamp::from_nanosecond(stamp).unwrap(), layout.replace("{}", name))
        };
        let log = open(String::from_iter(moments.iter().enumerate().map(line)), &Default::default()).unwrap();
        assert_lags_two_ticks(log.about(), 4.0 * MS, layout);
    }
}

#[test]
fn seconds_that_were_kept_in_a_single_float_have_its_step() {
    let resolution = |uptime: f64, kept: fn(f64) -> f64| {
        let moments = at_random(&mut Rng::with_seed(1), 100, 30.0 * MS);
        let text = String::from_iter(moments.iter().map(|it| format!("{:.6} up\n", kept(uptime + it / 1e9))));
        open(text, &Default::default()).unwrap().about().clock.resolution
    };
    assert_eq!(resolution(1e3, |seconds| seconds), 1_000);
    assert_eq!(
        [1e3, 1e5].map(|uptime| resolution(uptime, |seconds| f64::from(seconds as f32))),
        [61_036, 7_812_500]
    );
}

#[test]
fn fractions_that_are_printed_wrongly_leave_only_the_second() {
    let resolution = |print: fn(u64) -> String| {
        let moments = at_random(&mut Rng::with_seed(2), 2_000, 10.0 * MS);
        let line =
            |moment: &f64| format!("2023-06-07T08:09:{}Z up\n", print(10_000_000 + (moment / 1e3) as u64));
        open(String::from_iter(moments.iter().map(line)), &Default::default())
            .unwrap()
            .about()
            .clock
            .resolution
    };
    const MILLION: u64 = 1_000_000;
    assert_eq!(resolution(|us| format!("{}.{:06}", us / MILLION, us % MILLION)), 1_000);
    // A burst of lines at the start of each second.
    assert_eq!(resolution(|us| format!("{}.{:06}", us / MILLION, 50 + us % MILLION / 5_000)), 1_000);
    let faults: [fn(u64) -> String; 8] = [
        |us| format!("{}.{:04}", us / MILLION, us % MILLION / 1_000),
        |us| format!("{0}.{0:03}", us / MILLION),
        |us| format!("{}.999", us / MILLION),
        |us| format!("{}.{:03}", us / MILLION, us % 1_000),
        |us| format!("{}.{:06}", (us - if us / MILLION == 20 { 15_000 } else { 0 }) / MILLION, us % MILLION),
        |us| format!("{}.{:06}", us / MILLION, us % MILLION / 1_000),
        |us| {
            format!("{}.{:03}", us / MILLION, if us / 10_000 == 1_299 { 1_000 } else { us % MILLION / 1_000 })
        },
        |us| format!("{}.{:06}", (us - 4_000) / MILLION, us % MILLION),
    ];
    assert_eq!(faults.map(resolution), [1_020_000_000; 8]);
}

#[test]
fn milliseconds_show_a_tick_of_two_and_a_long_one_in_a_busy_log() {
    let mut random = Rng::with_seed(1);
    for (tick, mean_gap) in [(2.0 * MS, 50.0 * MS), (20.0 * MS, 5.0 * MS), (100.0 * MS, 30.0 * MS)] {
        let moments = at_random(&mut random, 300, mean_gap);
        assert_eq!(about(moments.clone(), 3).clock.rounding, Rounding::Down);
        let coarse = moments.iter().map(|moment| (moment / tick).floor() * tick + 13.0 * MS);
        assert_lags_two_ticks(&about(coarse, 3), tick, tick);
    }
}

#[test]
fn a_tick_that_a_fast_slew_has_stretched_is_found() {
    let mut random = Rng::with_seed(1);
    for tick in [4.0024 * MS, 3.980_123 * MS, 4.333_332 * MS] {
        let moments = at_random(&mut random, 60, 50.0 * MS);
        assert_lags_two_ticks(&about(moments.iter().map(|it| (it / tick).floor() * tick), 6), tick, tick);
    }
}

#[test]
fn a_period_that_is_no_kernels_tick_is_not_taken_for_a_stretched_one() {
    assert_eq!(
        about((0..200).map(|number| f64::from(number) * 7.301 * MS), 6).clock.rounding,
        Rounding::Down
    );
}

#[test]
fn milliseconds_that_are_padded_to_only_two_digits_are_read_as_milliseconds() {
    let line = |number: u64| {
        format!("2023-06-07T08:{:02}:09.{:02}Z up\n", number, number * 370 % 1_000 + number % 2)
    };
    let (_, lines) = crate::read(String::from_iter((0..60).map(line)));
    let times = crate::times(&lines);
    assert!(times[11].contains(":09.071") && times[1].contains(":09.371"), "{times:?}");
}

#[test]
fn a_short_log_shows_microseconds_that_are_printed_as_nanoseconds_or_without_their_zeros() {
    let moments = at_random(&mut Rng::with_seed(3), 20, 700.0 * MS);
    let text = |print: fn(u64, u64) -> String| {
        let microseconds = moments.iter().map(|moment| (moment / 1e3) as u64);
        String::from_iter(microseconds.map(|it| print(1_686_125_350 + it / 1_000_000, it % 1_000_000)))
    };
    assert!(
        crate::read(text(|second, fraction| format!("{second}.{fraction:09} up\n"))).0.clock.resolution
            > 1_000_000_000
    );
    let (_, lines) = crate::read("1686125350.651650 up\n1686125351.67919 up\n1686125352.560561 up\n");
    assert!(crate::times(&lines)[1].contains(".067919"));
}

#[test]
fn seconds_that_start_again_within_one_minute_show_that_the_minutes_are_wrong() {
    let is_doubted = |minute: fn(u64) -> u64| {
        let line = |second: u64| format!("2023-06-07T08:{:02}:{:02}.250Z up\n", minute(second), second % 60);
        crate::read(String::from_iter((20..100).step_by(3).map(line))).0.declared.doubt.is_some()
    };
    assert_eq!([is_doubted(|second| 9 + second / 60), is_doubted(|_| 6)], [false, true]);
}
