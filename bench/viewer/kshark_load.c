/* Loads trace.dat files as KernelShark does before it draws anything, and prints the number of events. */

#include <stdio.h>

#include <kernelshark/libkshark.h>
#include <kernelshark/libkshark-tepdata.h>

int main(int argc, char **argv)
{
	struct kshark_context *context = NULL;
	struct kshark_entry **entries = NULL;

	if (!kshark_instance(&context))
		return 1;
	for (int i = 1; i < argc; i++) {
		int stream = kshark_open(context, argv[i]);

		if (stream < 0 || kshark_tep_init_all_buffers(context, stream) < 0) {
			fprintf(stderr, "libkshark cannot open %s\n", argv[i]);
			return 1;
		}
	}
	ssize_t count = kshark_load_all_entries(context, &entries);

	if (count <= 0)
		return 1;
	printf("%zd\n", count);
	fflush(stdout);
	/* Stays until its memory has been measured. */
	getchar();
	return 0;
}
