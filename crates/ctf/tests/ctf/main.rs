mod build;
mod damage;
mod fields;
mod samples;
mod streams;
