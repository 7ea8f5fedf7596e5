-- Work for sqlite3 that reaches many parts of it: inserts, an index, sorting, joins, JSON, window functions.
create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 9000)
insert into t select i, printf('%x-%d', i * 2654435761 % 4294967296, i % 97), i * 0.37 from n;
create index by_b on t(b);
select count(*), sum(c), max(length(b)) from t where b like '%a%3';
select substr(b, 1, 2) as k, count(*), avg(c) from t group by k order by 2 desc limit 3;
select count(*) from t as x join t as y on y.b = x.b where x.a % 3 = 0;
update t set b = upper(b) || json_object('a', a) where a % 4 = 0;
select sum(r) from (select rank() over (order by c desc) as r from t);
