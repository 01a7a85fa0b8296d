#include "query/analysis/vanished/evidence/findings.h"

void finding_queue_add(struct finding_queue *queue, finding_list *findings, bool is_last)
{
	pthread_mutex_lock(&queue->lock);
	VEC_APPEND(&queue->waiting, findings->items, findings->count);
	findings->count = 0; // after the last, the list is the other thread's
	queue->is_closed = is_last;
	pthread_cond_signal(&queue->has_grown);
	pthread_mutex_unlock(&queue->lock);
}

bool finding_queue_take(struct finding_queue *queue, finding_list *findings)
{
	vec_free(findings);
	pthread_mutex_lock(&queue->lock);
	while (!queue->waiting.count && !queue->is_closed)
		pthread_cond_wait(&queue->has_grown, &queue->lock);
	*findings = queue->waiting;
	queue->waiting = (finding_list){ 0 };
	pthread_mutex_unlock(&queue->lock);
	return findings->count;
}
