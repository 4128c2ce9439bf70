/* A program for the arena. It plays the first legal move that is not a pass.
 *
 *     cc -O2 -o bot examples/bot.c
 *     cardhall evaluate big2 run:./bot --against greedy
 */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    const char *key = "\"legal\":[\"", *pass = "pass\",\"";
    char *turn = NULL;
    size_t size = 0;
    while (getline(&turn, &size, stdin) > 0) { /* one turn a line, until the match ends */
        char *move = strstr(turn, key);
        if (move == NULL) {
            fprintf(stderr, "no legal moves in %s", turn); /* this goes to the log */
            return 1;
        }
        move += strlen(key);
        if (strncmp(move, pass, strlen(pass)) == 0) {
            move += strlen(pass);
        }
        printf("%.*s\n", (int)strcspn(move, "\""), move);
        fflush(stdout); /* or the move would wait in a buffer until it is late */
    }
    free(turn);
    return 0;
}
