//! Modules and functions.

use std::fs;

use object::{Object, ObjectSegment, ObjectSymbol};
use syncline_event::Source;
use syncline_perf::Options;

use crate::writer::Writer;
use crate::{each, field, open, open_with, texts};

const TEXT: u64 = 0xffff_ffff_9000_0000;
const MODULE: u64 = 0xffff_ffff_c000_0000;

#[test]
fn an_address_belongs_to_what_was_mapped_there_at_the_time() {
    let mut writer = Writer::new();
    writer.mmap(1, 7, [0x1000, 0x3000, 0], "/a").fork(10, 7, 8).mmap(20, 7, [0x2000, 0x1000, 0x500], "/b");
    writer.comm(30, 8, "new", true);
    for (time, pid, ip) in
        [(5, 7, 0x2010), (25, 7, 0x2010), (25, 7, 0x3010), (25, 8, 0x2010), (35, 8, 0x2010)]
    {
        writer.sample(time, pid, ip);
    }
    let expected = ["2010 (/a+0x1010)", "2010 (/b+0x510)", "3010 (/a+0x2010)", "2010 (/a+0x1010)", "2010"];
    assert_eq!(texts(&open(&writer.pipe_form())), expected.map(|text| format!("{text} period=1000")));
}

fn functions(writer: &Writer, options: &Options) -> Vec<String> {
    let perf = open_with(&writer.pipe_form(), options).unwrap();
    each(&perf, |event| field(&perf, event, "function").as_text().unwrap_or("?").to_owned())
}

#[test]
fn a_binary_names_functions_only_if_it_is_the_recorded_one() {
    let path = std::env::current_exe().unwrap();
    let bytes = fs::read(&path).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    let main = elf.symbol_by_name("main").unwrap().address();
    let segment = elf
        .segments()
        .find(|segment| (segment.address()..segment.address() + segment.size()).contains(&main));
    let offset = segment.map(|segment| main - segment.address() + segment.file_range().0).unwrap();

    let path = path.to_str().unwrap();
    let name = |id: &[u8], options: &Options| {
        let mut writer = Writer::new();
        writer.mmap(1, 7, [0x5000, 0x100, offset], path).build_id(path, id).sample(2, 7, 0x5001);
        functions(&writer, options).remove(0)
    };
    let (unaided, pointed) = (Options::default(), Options { symfs: Some("/".into()), kallsyms: None });
    assert_eq!(name(elf.build_id().unwrap().unwrap(), &unaided), "main");
    assert_eq!([name(&[9; 20], &unaided), name(&[9; 20], &pointed)], ["?", "?"]);
    assert_eq!([name(&[], &unaided), name(&[], &pointed)], ["?", "main"]);
}

fn kernel_recording() -> Writer {
    let mut writer = Writer::new();
    writer.mmap(0, 0, [TEXT, 0x1000, TEXT], "[kernel.kallsyms]_text");
    writer.mmap(0, 0, [MODULE, 0x1000, 0], "/lib/modules/kvm-amd.ko.xz");
    writer.mmap(0, 0, [MODULE + 0x1000, 0x1000, 0], "[moved]");
    for ip in [TEXT + 0x120, TEXT + 0x220, MODULE + 8, MODULE + 0x1020] {
        writer.sample(1, 0, ip);
    }
    writer
}

fn with_kallsyms(text: &str) -> (tempfile::NamedTempFile, Options) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let options = Options { symfs: None, kallsyms: Some(file.path().into()) };
    (file, options)
}

#[test]
fn kallsyms_of_another_boot_is_shifted_and_moved_modules_stay_unnamed() {
    let (_file, options) = with_kallsyms(
        "ffffffff81000000 T _text\r\nffffffff81000100 t schedule\r\nffffffff81000200 D jiffies\r\n\
         ffffffffc0000000 t svm_vcpu_run\t[kvm_amd]\r\nffffffffc0000ff0 t elsewhere\t[moved]\r\n",
    );
    assert_eq!(functions(&kernel_recording(), &options), ["schedule", "?", "svm_vcpu_run", "?"]);
    assert_eq!(functions(&kernel_recording(), &Options::default()), ["?"; 4]);
}

#[test]
fn kallsyms_with_hidden_addresses_is_refused() {
    let (_file, options) = with_kallsyms("0000000000000000 T _text\n");
    let error = open_with(&kernel_recording().pipe_form(), &options).err().unwrap();
    assert_eq!(error.cause, "it has no addresses; copy /proc/kallsyms as root");
}

#[test]
fn each_frame_is_looked_up_in_its_own_address_space() {
    let mut writer = kernel_recording();
    let [kernel, user, guest] = [-128_i64, -512, -2176].map(|mark| mark as u64);
    writer.mmap(1, 7, [0x1000, 0x1000, 0], "/a");
    writer.sample_with(2, 7, TEXT, &[6, kernel, TEXT + 4, user, 0x1008, guest, TEXT]);
    let perf = open(&writer.pipe_form());
    let mut stacks = each(&perf, |event| {
        let frames = perf.stack(event).into_iter();
        frames
            .map(|frame| {
                frame.module.zip(frame.module_offset).map(|(module, offset)| format!("{module}+{offset}"))
            })
            .collect::<Vec<_>>()
    });
    assert_eq!(stacks.pop().unwrap(), [Some("[kernel.kallsyms]+4".into()), Some("/a+8".into()), None]);
}
