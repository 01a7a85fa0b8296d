#include "query/analysis/vanished/forerunner.h"

#include "db/base/bitmap.h"
#include "db/system/workers.h"

enum { FEWEST_COPIES = 4096 }; // that repay a thread

struct forerunner {
	const struct observed *observed;
	void (*search)(void *context);
	void *context;
	atomic_bool search_ended;
	struct step_cache steps;
	struct instances instances;
	struct bitmap met; // functions
};

static void list_function(struct forerunner *forerunner, uint32_t function)
{
	struct instances *instances = &forerunner->instances;
	if (bitmap_has(&forerunner->met, function))
		return;
	bitmap_add(&forerunner->met, function);
	struct instance sample = instance_sample(instances, function);
	if (sample.host != NONE)
		(void)instance_children(instances, sample);
	if (forerunner->steps.map->definition_of[function] != NONE)
		(void)function_children(instances, function);
}

static void list_instance(struct forerunner *forerunner, struct instance instance)
{
	uint32_t function = instance_function(forerunner->observed->index, instance);
	list_function(forerunner, function);
	if (forerunner->steps.map->definition_of[function] != NONE)
		(void)instance_children(&forerunner->instances, instance);
}

static void run_ahead(struct forerunner *forerunner)
{
	const struct observed *observed = forerunner->observed;
	const struct index *index = observed->index;
	for (uint32_t host = 0; host < index_body_count(index) && !forerunner->search_ended;
	     host++) {
		const struct body *body = index_body(index, host);
		if (body->owner != host || marks_are_silent(observed, observed->bodies[host]))
			continue;
		list_instance(forerunner, (struct instance){ host, NONE });
		for (uint32_t i = 0; i < body->copies.count; i++)
			list_instance(forerunner,
			              (struct instance){ host, body->copies.first + i });
	}
	for (uint32_t row = 0; row < index_function_count(index) && !forerunner->search_ended;
	     row++)
		list_function(forerunner, row);
}

static void run_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct forerunner *forerunner = context;
	if (task) {
		run_ahead(forerunner);
		return;
	}
	forerunner->search(forerunner->context);
	forerunner->search_ended = true;
}

void forerunner_accompany(struct instances *instances, const struct observed *observed,
                          void (*search)(void *context), void *context)
{
	const struct index *index = observed->index;
	struct forerunner forerunner = { observed, search, context,
		                         .met = bitmap_new(index_function_count(index)) };
	step_cache_init(&forerunner.steps, instances->statements.steps->map);
	instances_init_helper(&forerunner.instances, &forerunner.steps, instances);
	workers_run(index_copy_count(index) < FEWEST_COPIES ? 1 : 2, run_task, &forerunner);
	instances_free(&forerunner.instances);
	step_cache_free(&forerunner.steps);
	bitmap_free(&forerunner.met);
}
