//! `syncline view`.

use anyhow::{Context, Result};
use clap::{Args as _, FromArgMatches};
use syncline::view::{FilterOption, FilterValues, Filters, Server};
use syncline::{Filter, Timeline};
use syncline_event::SortShort;

use crate::args::{AlignArgs, FilterArgs};
use crate::output::{self, Terminal};

#[derive(clap::Args)]
#[command(after_help = "\
The page is served on this machine alone, to whoever has the printed address.

Examples:
  syncline view host.dat guest.dat
  ssh -t -L 7000:127.0.0.1:7000 server syncline view --port 7000 --no-open traces/")]
pub struct Args {
    /// The port to listen on [default: any free one]
    #[arg(long)]
    port: Option<u16>,

    /// Print the address, but do not open a browser
    #[arg(long, visible_alias = "no-browser")]
    no_open: bool,

    #[command(flatten)]
    align: AlignArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let port = self.port.unwrap_or(0);
        let server = Server::bind(port).with_context(|| format!("cannot listen on port {port}"))?;
        let recording = self.align.open_indexed()?;
        // The tracks grow between the blocks of the windows, whose space could then not be returned.
        crate::memory::return_large_blocks();
        recording.check().verdict()?;
        output::print(format!("{}\n", server.address()))?;
        if self.no_open || open::that_detached(server.address_for_one_visit()).is_err() {
            output::notice("Open that address in a browser.");
        }
        output::notice("Press Ctrl-C to stop.");
        recording.serve(&server, &ReportFilters)
    }
}

/// The page's filter form is `report`'s options, read by the same parser.
struct ReportFilters;

fn filter_command() -> clap::Command {
    FilterArgs::augment_args(clap::Command::new("filter").no_binary_name(true).disable_help_flag(true))
}

impl Filters for ReportFilters {
    fn options(&self) -> Vec<FilterOption> {
        let command = filter_command();
        let mut arguments: Vec<_> = command.get_arguments().collect();
        arguments.sort_short_by_key(|argument| argument.get_help_heading());
        let option = |argument: &clap::Arg| {
            Some(FilterOption {
                name: argument.get_long()?.into(),
                help: argument.get_help()?.to_string(),
                is_list: argument.get_value_delimiter().is_some(),
            })
        };
        arguments.into_iter().filter_map(option).collect()
    }

    fn parse(&self, timeline: &Timeline, values: &FilterValues) -> Result<Filter, String> {
        let words = values.iter().map(|(name, value)| format!("--{name}={value}"));
        let parsed =
            filter_command().try_get_matches_from(words).and_then(|it| FilterArgs::from_arg_matches(&it));
        let without_usage = |error: clap::Error| error.to_string().split("\n\n").take(1).collect::<String>();
        let query = parsed.map_err(without_usage)?.query();
        query.resolve(timeline, &Terminal).map_err(|error| error.message().with_flags().into())
    }
}
